#include "backends/pmca/firmware/vmm/vmm.hpp"

#include "backends/pmca/firmware/vmm/slice_table.hpp"

namespace davit::firmware::vmm {
namespace {

namespace reg = pmca::reg;
namespace event = pmca::event;

struct State {
  MappedTables tables;
  SliceTable slices; // last: its entries follow it
};
static_assert(sizeof(State) + sizeof(SliceTable::Entry) * pmca::max_slices <=
              pmca::vmm_state_bytes(pmca::max_slices));

// Replaces slices in the order in which they were filled, and passes over those that are pinned.
unsigned claim_slice(State &state, unsigned first, unsigned end) {
  for (;;) {
    const unsigned slice = state.slices.next_victim(first, end);
    if (rab::disable(slice)) {
      state.slices.remove(slice);
      return slice;
    }
  }
}

template <typename Format>
bool walk_and_map(const pmca::Platform &platform, State &state, uintptr_t page, bool write) {
  // The filter refuses the slice if the host changed the entry after the walk read it.
  for (;;) {
    const soc::TableEntry entry = walk<Format>(state.tables, page, platform.cache_tables);
    if (entry.kind != soc::TableEntry::page || !entry.user || (write && !entry.writable))
      return false;
    const unsigned slice = claim_slice(state, Format::levels, platform.slices);
    const uint32_t flags =
        reg::slice_read | (entry.writable ? reg::slice_write : 0) | platform.data_flags;
    if (rab::enable(slice, page, page_bytes, entry.address, flags)) {
      state.slices.add(slice, page);
      return true;
    }
    state.slices.release(slice);
  }
}

bool map_locked(const pmca::Platform &platform, uintptr_t address, bool write) {
  State &state = *static_cast<State *>(platform.vmm);
  const uintptr_t page = address & ~(page_bytes - 1);
  // Several PEs often miss on one page.
  if (const unsigned slice = state.slices.find(page)) {
    if (const uint32_t flags = rab::flags(slice); flags & reg::slice_enable)
      return !write || (flags & reg::slice_write);
    state.slices.release(slice);
  }
  switch (static_cast<soc::PageFormatId>(platform.page_format)) {
  case soc::PageFormatId::armv8:
    return walk_and_map<soc::Armv8Format>(platform, state, page, write);
  case soc::PageFormatId::armv7:
    return walk_and_map<soc::Armv7Format>(platform, state, page, write);
  case soc::PageFormatId::sv39:
    return walk_and_map<soc::Sv39Format>(platform, state, page, write);
  case soc::PageFormatId::sv48:
    return walk_and_map<soc::Sv48Format>(platform, state, page, write);
  }
  return false;
}

// False when there was nothing to do.
bool handle_one(const pmca::Platform &platform) {
  const uint32_t miss = rab::take_miss();
  if (miss & reg::miss_valid) {
    const bool mapped = map_locked(platform, rab::address_of_miss(), miss & reg::miss_write);
    if (!(miss & reg::miss_prefetch))
      hal::send(miss >> reg::miss_pe_shift & reg::miss_pe_mask,
                mapped ? event::mapped : event::refused);
  }
  // There is room in the FIFO now, so a PE whose miss was dropped may try again.
  if (miss & reg::miss_dropped)
    hal::send(miss >> reg::miss_dropped_pe_shift & reg::miss_pe_mask, event::mapped);
  return miss != 0;
}

} // namespace

void handle_misses() {
  const pmca::Platform &platform = hal::platform();
  for (bool busy = true; busy;) {
    const hal::Lock lock(pmca::Mutex::vmm); // for one miss, so that `map` gets its turn
    busy = handle_one(platform);
  }
}

void handle_own_miss() {
  const pmca::Platform &platform = hal::platform();
  const hal::Lock lock(pmca::Mutex::vmm);
  while (!(io::read(reg::event_pending) & (event::mapped | event::refused)))
    handle_one(platform);
}

bool map(uintptr_t address, bool write) {
  const hal::Lock lock(pmca::Mutex::vmm);
  return map_locked(hal::platform(), address, write);
}

void unmap(uintptr_t address) {
  const pmca::Platform &platform = hal::platform();
  if (platform.handler == pmca::Handler::host) { // it keeps no note here
    for (unsigned slice = 0; slice < platform.slices; ++slice)
      while (rab::maps(slice, address) && !rab::disable(slice)) {
      }
    return;
  }
  const hal::Lock lock(pmca::Mutex::vmm);
  State &state = *static_cast<State *>(platform.vmm);
  if (const unsigned slice = state.slices.find(address & ~(page_bytes - 1))) {
    while (!rab::disable(slice)) {
    }
    state.slices.release(slice);
  }
}

} // namespace davit::firmware::vmm
