#include "backends/pmca/firmware/prefetch.hpp"

#include "backends/pmca/firmware/hal.hpp"
#include "backends/pmca/firmware/vmm/miss_handler.hpp"
#include "backends/pmca/firmware/vmm/vmm.hpp"

namespace davit::firmware {
namespace {

using pmca::Handler;
using vmm::page_bytes;

// Prefetches the pages from `first` to `last` after `byte`, as far as its buffer goes.
void prefetch_ahead(const pmca::Platform &platform, const char *byte, unsigned first,
                    unsigned last) {
  for (unsigned index = 0; index < platform.buffer_count; ++index) {
    const auto [begin, end] = platform.buffers[index];
    if (byte < begin || byte >= end)
      continue;
    const char *const page = byte - reinterpret_cast<uintptr_t>(byte) % page_bytes;
    for (unsigned ahead = first; ahead <= last && ahead * page_bytes < size_t(end - page); ++ahead)
      prefetch_page(page + ahead * page_bytes);
    return;
  }
}

} // namespace

void prefetch_page(const char *byte) {
  if (hal::platform().handler != Handler::self) {
    io::write32(pmca::reg::tryx, pmca::reg::tryx_prefetch);
    io::touch(byte, false);
  } else if (const uintptr_t address = io::bus_address(byte)) {
    vmm::map(address, false);
  }
}

void prefetch_buffers() {
  const pmca::Platform &platform = hal::platform();
  for (unsigned index = 0; index < platform.buffer_count; ++index)
    prefetch_ahead(platform, platform.buffers[index].begin, 0, platform.prefetch_depth);
}

void prefetch_ahead_of_burst(const char *byte) {
  const pmca::Platform &platform = hal::platform();
  prefetch_ahead(platform, byte, platform.prefetch_depth, platform.prefetch_depth);
}

// A guard that has missed calls this, where it has more to do than sleep.
DAVIT_FIRMWARE(bool, davit_after_miss, (const void *byte, bool write)) {
  const pmca::Platform &platform = hal::platform();
  // Under Handler::self the page that is needed now comes last, so these cannot displace it.
  if (platform.buffer_count != 0)
    prefetch_ahead(platform, static_cast<const char *>(byte), 1, platform.prefetch_depth);
  return await_mapping(byte, write);
}

} // namespace davit::firmware
