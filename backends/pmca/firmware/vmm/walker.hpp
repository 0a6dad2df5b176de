// The VMM library's view of the host: a walk of its page table, in any format of page_format.hpp.
#pragma once

#include "backends/pmca/firmware/vmm/rab.hpp"
#include "backends/soc/page_format.hpp"

namespace davit::firmware::vmm {

constexpr unsigned page_shift = 12;
constexpr uintptr_t page_bytes = uintptr_t{1} << page_shift;

// The table of level N is mapped by slice N. This notes which addresses each one translates, as
// their upper bits plus one, so that zero means none.
struct MappedTables {
  uintptr_t prefix[soc::max_table_levels];
};

// Returns the entry of the page at `address`, with the address of that very page if it is part of a
// huge one. Its lookup is the last that the filter saw.
template <typename Format>
soc::TableEntry walk(MappedTables &tables, uintptr_t address, bool reuse_tables) {
  namespace reg = pmca::reg;
  const auto prefix = [address](unsigned level) {
    return static_cast<uintptr_t>(uint64_t{address} >> Format::shift(level - 1)) + 1;
  };
  if (uint64_t{address} >> (Format::shift(0) + Format::index_bits(0)))
    return {};

  unsigned level = reuse_tables ? Format::levels - 1 : 0;
  while (level > 0 && tables.prefix[level] != prefix(level))
    --level;

  for (;; ++level) {
    const uintptr_t index =
        uint64_t{address} >> Format::shift(level) & ((1U << Format::index_bits(level)) - 1);
    const auto raw = io::read_table<typename Format::Entry>(reg::table_window(level) +
                                                            index * Format::stride(level));
    if (hal::access_failed())
      return {};
    soc::TableEntry entry = Format::decode(raw, level);
    if (entry.kind != soc::TableEntry::table) {
      entry.address += address & ((uint64_t{1} << Format::shift(level)) - page_bytes);
      return entry;
    }

    const unsigned next = level + 1;
    rab::disable(next);
    const bool mapped =
        rab::enable(next, reg::table_window(next), Format::stride(next) << Format::index_bits(next),
                    entry.address, reg::slice_read | reg::slice_coherent);
    tables.prefix[next] = mapped ? prefix(next) : 0;
    if (!mapped)
      return {};
  }
}

} // namespace davit::firmware::vmm
