// Where a PE starts, the first time that it is woken in a job.
#include "backends/pmca/firmware/hal.hpp"
#include "backends/pmca/firmware/openmp.hpp"
#include "backends/pmca/firmware/vmm/miss_handler.hpp"

namespace davit::firmware {

DAVIT_FIRMWARE(void, davit_boot, ()) {
  const unsigned pe = hal::pe_number();
  if (pe == 0)
    openmp::run_initial_thread();
  else if (pe == hal::platform().handler_pe)
    run_miss_handler();
  else
    openmp::run_worker();
}

} // namespace davit::firmware
