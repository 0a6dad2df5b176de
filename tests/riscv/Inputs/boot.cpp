// Where every PE starts. It has no guards, and needs only the installed headers and an archive.
#include "backends/pmca/firmware/hal.hpp"
#include "backends/pmca/firmware/vmm/miss_handler.hpp"

using namespace davit;
using namespace davit::firmware;

extern "C" void run_scenario(unsigned scenario, unsigned pe);

extern "C" [[gnu::section(".text.start")]] void start(unsigned scenario, unsigned slices,
                                                      unsigned handler_pe) {
  if (hal::pe_number() == handler_pe) {
    // The scratchpad starts as zeroes.
    auto &platform = const_cast<pmca::Platform &>(hal::platform());
    platform.handler = pmca::Handler::thread;
    platform.slices = slices;
    platform.options = {.cache_tables = true, .shared_tables = true, .plain = true};
    platform.vmm = reinterpret_cast<char *>(&platform) + (sizeof platform + 15) / 16 * 16;
    run_miss_handler();
  }
  run_scenario(scenario, hal::pe_number());
  io::write(0x10208018, 0); // tells the rig that this PE has ended
}
