// Gives one page a slice: from the walk to the write that the configuration filter checks.
#pragma once

#include "backends/pmca/firmware/vmm/walker.hpp"

namespace davit::firmware::vmm {

// The slice that maps the address, if the host has not disabled it, or 0.
inline size_t noted_slice(const pmca::VmmOptions &options, State &state, uintptr_t address) {
  const size_t slice =
      state.slices.find(SliceTable::page_bucket(address, options.merge_slices), address);
  return slice || !options.huge_pages
             ? slice
             : state.slices.find(SliceTable::huge_bucket(address), address);
}

// The caller holds the VMM mutex, unless a function says otherwise. `Plain` fixes the options that
// VmmOptions::plain stands for, as a build for silicon would, so that testing them costs nothing.
template <typename Format, bool Plain> class Mapper {
public:
  Mapper(const pmca::Platform &platform, uintptr_t address, bool write)
      : platform_(platform), state_(*static_cast<State *>(platform.vmm)),
        page_(address & -page_bytes), write_(write) {}

  // False if the page is absent or forbids the access.
  [[gnu::always_inline]] bool map() {
    // The filter refuses the slice if the host changed the entry after the walk read it.
    for (;;) {
      const unsigned flags = flags_now();
      if (flags && !options().walk_duplicates)
        return allows(flags);

      const Walker<Format> walker(platform_, state_, page_);
      soc::TableEntry entry{};
      size_t table = options().cache_tables ? walker.mapped_table() : 0;
      if (!table) [[unlikely]] {
        soc::TableEntry above{};
        table = walker.map_table(platform_, page_, above);
        entry = above;
      }
      if (table) {
        if (options().shared_tables)
          state_.slices.note_use(table);
        entry = walker.read(table, walker.last_level, page_);
      }
      if (!allows(entry))
        return false;
      // The walk may have taken the very slice that the page had, for a table.
      if ((flags && noted_slice(options(), state_, page_)) || install(entry, table))
        return true;
    }
  }

  // For a filter that remembers a lookup for each PE: reads the entry without the mutex, which the
  // caller does not hold. If the table was replaced meanwhile, the filter refuses the slice.
  bool try_map_in_parallel() {
    const Walker<Format> walker(platform_, state_, page_);
    size_t table = 0;
    {
      const hal::Lock lock(pmca::Mutex::vmm);
      if (!noted_slice(options(), state_, page_))
        table = walker.mapped_table();
    }
    if (!table)
      return false;
    const soc::TableEntry entry = walker.read(table, walker.last_level, page_);
    const hal::Lock lock(pmca::Mutex::vmm);
    if (table != walker.mapped_table() || !allows(entry))
      return false;
    state_.slices.note_use(table);
    const unsigned flags = flags_now();
    return flags ? allows(flags) : install(entry, table);
  }

private:
  struct Range {
    uintptr_t first, bytes;
    uint64_t physical;
  };

  [[gnu::always_inline]] pmca::VmmOptions options() const {
    if constexpr (Plain)
      return {.cache_tables = true, .shared_tables = platform_.options.shared_tables};
    return platform_.options;
  }

  // Several PEs often miss on one page. Returns the flags of its slice, or 0 if it has none.
  [[gnu::always_inline]] unsigned flags_now() {
    while (const size_t slice = noted_slice(options(), state_, page_)) {
      if (const unsigned flags = rab::flags(slice); flags & pmca::reg::slice_enable)
        return flags;
      state_.slices.release(platform_, slice);
    }
    return 0;
  }

  [[nodiscard]] bool allows(unsigned flags) const {
    return !write_ || (flags & pmca::reg::slice_write);
  }
  [[nodiscard]] bool allows(const soc::TableEntry &entry) const {
    return entry.kind == soc::TableEntry::page && entry.user && (entry.writable || !write_);
  }

  // Grows the range over neighbours that have no slice, as long as their frames are contiguous.
  [[gnu::noinline]] static Range merge(const pmca::Platform &platform, Range range, bool writable,
                                       size_t table) {
    State &state = *static_cast<State *>(platform.vmm);
    const auto joins = [&](uintptr_t page) {
      if ((page ^ range.first) >> pmca::merge_shift || noted_slice(platform.options, state, page))
        return false;
      const soc::TableEntry entry = Walker<Format>::read(table, Format::levels - 1, page);
      return entry.kind == soc::TableEntry::page && entry.user && entry.writable == writable &&
             entry.address + range.first == range.physical + page;
    };
    while (joins(range.first + range.bytes))
      range.bytes += page_bytes;
    while (joins(range.first - page_bytes))
      range = {range.first - page_bytes, range.bytes + page_bytes, range.physical - page_bytes};
    return range;
  }

  // `table` is the slice through which the entry was read, or 0 for a huge page.
  [[gnu::always_inline]] bool install(const soc::TableEntry &entry, size_t table) {
    const pmca::VmmOptions options = this->options();
    Range range{page_, page_bytes, entry.address};
    size_t bucket = SliceTable::page_bucket(page_, options.merge_slices);
    if (!table && !options.huge_pages) {
      range.physical += page_ % huge_bytes;
    } else if (!table) {
      range = {page_ & -huge_bytes, huge_bytes, entry.address};
      bucket = SliceTable::huge_bucket(page_);
    } else if (options.merge_slices) {
      range = merge(platform_, range, entry.writable, table);
    }

    const size_t slice =
        options.l2_tlb && range.bytes == page_bytes
            ? state_.slices.claim_in_l2(platform_, page_)
            : state_.slices.claim(platform_, Format::levels - options.shared_tables,
                                  options.hardware_victim);
    const uint32_t flags = pmca::reg::slice_read | (entry.writable ? pmca::reg::slice_write : 0) |
                           platform_.data_flags;
    if (!rab::enable(slice, range.first, range.bytes, range.physical, flags)) {
      state_.slices.release(platform_, slice);
      return false;
    }
    state_.slices.add(slice, bucket, range.first, range.bytes);
    return true;
  }

  const pmca::Platform &platform_;
  State &state_;
  uintptr_t page_;
  bool write_;
};

} // namespace davit::firmware::vmm
