// The tables that twins look at before each access. They only save simulation time: an entry
// repeats what the hardware last answered for a page, and goes as soon as that answer may change.
#pragma once

#include "backends/soc/units.hpp"

#include <array>
#include <davit/abi.h>
#include <vector>

namespace davit::pmca {

// Each cluster has its own table, because the latency of an L1 depends on who asks.
class HitCache {
public:
  explicit HitCache(unsigned clusters) : entries_(size_t{clusters} * count, empty) {
    filled_.reserve(count);
  }

  [[nodiscard]] const davit_translation *table(unsigned cluster) const {
    return &entries_[size_t{cluster} * count];
  }

  void fill(unsigned cluster, soc::HostAddress address, const char *memory, bool writable,
            int64_t cost) {
    const unsigned index = index_of(address);
    const uint64_t tag = address.page().value;
    entries_[size_t{cluster} * count + index] = {
        tag, writable ? tag : no_tag, int64_t(soc::host_address(memory) - address), cost};
    if (!is_filled_[index]) {
      is_filled_[index] = true;
      filled_.push_back(index);
    }
  }

  void forget(soc::HostAddress page) {
    for (size_t place = index_of(page); place < entries_.size(); place += count)
      if (entries_[place].read_tag == page.value)
        entries_[place] = empty;
  }

  void clear() {
    for (const unsigned index : filled_) {
      for (size_t place = index; place < entries_.size(); place += count)
        entries_[place] = empty;
      is_filled_[index] = false;
    }
    filled_.clear();
  }

private:
  static constexpr unsigned count = DAVIT_TRANSLATION_COUNT;
  static constexpr uint64_t no_tag = 0xFFF; // no page's address
  static constexpr davit_translation empty{no_tag, no_tag, 0, 0};
  static unsigned index_of(soc::HostAddress address) {
    return (address.value >> DAVIT_PAGE_SHIFT) % count;
  }

  std::vector<davit_translation> entries_;
  std::array<bool, count> is_filled_{};
  std::vector<unsigned> filled_;
};

} // namespace davit::pmca
