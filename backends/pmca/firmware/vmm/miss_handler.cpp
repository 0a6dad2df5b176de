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

bool await_mapping(const void *byte, bool write) {
  if (hal::platform().handler == pmca::Handler::self)
    return vmm::handle_own_miss(io::bus_address(byte), write);
  return !(hal::wait_for(pmca::event::mapped | pmca::event::refused) & pmca::event::refused);
}

} // namespace davit::firmware
