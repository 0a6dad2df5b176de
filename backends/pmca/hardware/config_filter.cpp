#include "backends/pmca/hardware/config_filter.hpp"

#include <algorithm>
#include <utility>

namespace davit::pmca {

ConfigFilter::ConfigFilter(const soc::PageFormat &format, unsigned slices)
    : format_(format), tables_(slices) {
  clear();
}

void ConfigFilter::clear() {
  std::ranges::fill(tables_, std::nullopt);
  tables_[0] = Table{0, VirtualAddress()};
  last_.reset();
}

void ConfigFilter::snoop(unsigned slice, uint64_t offset, unsigned bytes, uint64_t value) {
  const auto &table = tables_[slice];
  if (!table)
    return;
  last_.reset();
  // Half of one entry and half of the next could spell any address.
  const unsigned stride = format_.stride[table->level];
  if (bytes == format_.entry_bytes && offset % stride == 0)
    last_ = Lookup{table->level, table->first + (offset / stride << format_.shift[table->level]),
                   format_.decode(value, table->level)};
}

void ConfigFilter::invalidate(VirtualAddress address) {
  if (last_ && last_->entry.kind == soc::TableEntry::page &&
      (address - last_->first) >> format_.shift[last_->level] == 0)
    last_.reset();
}

bool ConfigFilter::matches_table(const Lookup &lookup, const Slice &slice) const {
  const VirtualAddress window(reg::table_window(lookup.level + 1));
  return slice.first == window &&
         slice.last == window + (format_.table_bytes(lookup.level + 1) - 1) &&
         slice.physical.value == lookup.entry.address && !slice.allows(true);
}

bool ConfigFilter::matches_page(const Lookup &lookup, const Slice &slice) const {
  const uint64_t bytes = uint64_t{1} << format_.shift[lookup.level];
  return lookup.entry.user && (lookup.entry.writable || !slice.allows(true)) &&
         slice.first >= lookup.first && slice.last >= slice.first &&
         slice.last - lookup.first < bytes &&
         slice.physical.value == lookup.entry.address + (slice.first - lookup.first);
}

bool ConfigFilter::admit(unsigned index, const Slice &slice) {
  if (index == 0)
    return false;
  tables_[index].reset();
  if (!slice.enabled())
    return true;
  const auto lookup = std::exchange(last_, std::nullopt);
  if (!lookup || lookup->entry.kind == soc::TableEntry::invalid)
    return false;
  if (lookup->entry.kind == soc::TableEntry::page)
    return matches_page(*lookup, slice);
  if (!matches_table(*lookup, slice))
    return false;
  tables_[index] = Table{lookup->level + 1, lookup->first};
  return true;
}

} // namespace davit::pmca
