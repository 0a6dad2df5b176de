#include "backends/pmca/firmware/vmm/miss_handler.hpp"

#include "backends/pmca/firmware/vmm/vmm.hpp"

namespace davit::firmware {

void run_miss_handler() {
  for (;;)
    vmm::handle_misses(true);
}

} // namespace davit::firmware
