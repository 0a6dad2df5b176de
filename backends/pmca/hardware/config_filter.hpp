// The filter on the RAB's configuration port (Vogel et al., section 6.2). It lets untrusted
// firmware map exactly what the page table says, and nothing else.
#pragma once

#include "backends/pmca/hardware/rab.hpp"
#include "backends/soc/page_format.hpp"

namespace davit::pmca {

// The filter snoops reads. One that goes through a slice that maps a table is a lookup, and the
// filter remembers the last. It knows each such slice's level, and so how many indirections led to
// an entry: a data page never counts as a table, whatever it holds.
class ConfigFilter {
public:
  ConfigFilter(const soc::PageFormat &format, unsigned slices);

  // Forgets all. Slice 0, which only the host may write, maps the root table.
  void clear();

  // A PE read `value`, `offset` bytes into a slice.
  void snoop(unsigned slice, uint64_t offset, unsigned bytes, uint64_t value);
  // The host changed the entry of this address, so a lookup of it no longer counts.
  void invalidate(VirtualAddress address);

  // Whether a PE may write this slice. One that enables it uses up the last lookup.
  bool admit(unsigned index, const Slice &slice);

private:
  struct Table {
    unsigned level;
    VirtualAddress first; // of the addresses that it translates
  };
  struct Lookup {
    unsigned level;
    VirtualAddress first;
    soc::TableEntry entry;
  };

  [[nodiscard]] bool matches_table(const Lookup &lookup, const Slice &slice) const;
  [[nodiscard]] bool matches_page(const Lookup &lookup, const Slice &slice) const;

  soc::PageFormat format_;
  std::vector<std::optional<Table>> tables_; // by slice
  std::optional<Lookup> last_;
};

} // namespace davit::pmca
