#include "backends/drivers/driver.hpp"

#include <fmt/format.h>

namespace davit::drivers {

const davit_extent &extent_of(const davit_task &task, uint32_t argument) {
  for (uint32_t i = 0; i < task.extent_count; ++i)
    if (task.extents[i].argument == argument)
      return task.extents[i];
  throw Error(DAVIT_ERROR_UNSUPPORTED,
              fmt::format("argument {} of '{}' has no extent, so the device cannot reach it; give "
                          "the buffer's size in the function's signature",
                          argument, task.name));
}

} // namespace davit::drivers
