// The buffers that OpenMP's `map` copied for a job. They stand for physically contiguous memory
// that was set aside for the accelerator, so an access to one needs no slice and never misses.
#pragma once

#include "backends/soc/units.hpp"

#include <algorithm>
#include <davit/backend.h>
#include <span>
#include <vector>

namespace davit::pmca {

class DeviceCopies {
public:
  void assign(const davit_task &task) {
    ranges_.clear();
    for (const davit_extent &extent : std::span(task.extents, task.extent_count))
      if (extent.flags & DAVIT_EXTENT_DEVICE_COPY)
        ranges_.push_back(
            {soc::host_address(extent.address), soc::host_address(extent.address) + extent.bytes});
    std::ranges::sort(ranges_, {}, &Range::end);
  }

  [[nodiscard]] bool holds(soc::HostAddress address) const {
    const auto found = std::ranges::upper_bound(ranges_, address, {}, &Range::end);
    return found != ranges_.end() && found->begin <= address;
  }

private:
  struct Range {
    soc::HostAddress begin, end;
  };
  std::vector<Range> ranges_;
};

} // namespace davit::pmca
