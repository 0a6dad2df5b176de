#include "backends/pmca/firmware/vmm/miss_handler.hpp"

#include "backends/pmca/firmware/hal.hpp"
#include "backends/pmca/firmware/vmm/vmm.hpp"

namespace davit::firmware {

void run_miss_handler() {
  for (;;) {
    hal::wait_for(pmca::event::miss);
    vmm::handle_misses();
  }
}

bool await_mapping() {
  if (hal::platform().handler == pmca::Handler::self)
    vmm::handle_own_miss();
  return !(hal::wait_for(pmca::event::mapped | pmca::event::refused) & pmca::event::refused);
}

// Under Handler::self, a guard calls this before it sleeps.
DAVIT_FIRMWARE(void, davit_handle_own_miss, ()) { vmm::handle_own_miss(); }

} // namespace davit::firmware
