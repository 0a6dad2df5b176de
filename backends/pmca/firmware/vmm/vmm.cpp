#include "backends/pmca/firmware/vmm/vmm.hpp"

#include "backends/pmca/firmware/vmm/mapper.hpp"

namespace davit::firmware::vmm {
namespace {

namespace reg = pmca::reg;
namespace event = pmca::event;
using pmca::Mutex;
using pmca::Platform;

static_assert(sizeof(State) + sizeof(SliceTable::Entry) * pmca::max_slices <=
              pmca::vmm_state_bytes(pmca::max_slices, false));

// Calls `work` with the host's format. Silicon has one host, whose format the build can name.
template <typename Work>
[[gnu::always_inline]] inline bool with_format([[maybe_unused]] const Platform &platform,
                                               Work work) {

#ifdef DAVIT_FIRMWARE_FORMAT
  return work(soc::DAVIT_FIRMWARE_FORMAT());
#else
  const auto format = static_cast<soc::PageFormatId>(platform.page_format);
  if (format == soc::PageFormatId::armv8)
    return work(soc::Armv8Format());
  if (format == soc::PageFormatId::armv7)
    return work(soc::Armv7Format());
  return format == soc::PageFormatId::sv39 ? work(soc::Sv39Format()) : work(soc::Sv48Format());
#endif
}

// Takes the VMM mutex only if `lock` says so, and for no longer than the filter needs.
template <typename Format, bool Plain>
[[gnu::always_inline]] inline bool map_with(const Platform &platform, uintptr_t address, bool write,
                                            bool lock) {
  Mapper<Format, Plain> mapper(platform, address, write);
  if (!Plain && lock && platform.options.parallel && mapper.try_map_in_parallel())
    return true;
  if (lock)
    hal::lock(Mutex::vmm);
  const bool mapped = mapper.map();
  if (lock)
    hal::unlock(Mutex::vmm);
  return mapped;
}

template <typename Format>
[[gnu::noinline]] bool map_in_general(const Platform &platform, uintptr_t address, bool write,
                                      bool lock) {
  return map_with<Format, false>(platform, address, write, lock);
}

template <typename Format>
[[gnu::always_inline]] inline bool map_quickly(const Platform &platform, uintptr_t address,
                                               bool write, bool lock) {
  return platform.options.plain ? map_with<Format, true>(platform, address, write, lock)
                                : map_in_general<Format>(platform, address, write, lock);
}

// False when there was nothing to do. The caller holds the VMM mutex.
template <typename Format> [[gnu::always_inline]] inline bool handle_one(const Platform &platform) {
  const uint32_t miss = rab::take_miss();
  if (miss & reg::miss_valid) {
    const bool mapped =
        map_quickly<Format>(platform, rab::address_of_miss(), miss & reg::miss_write, false);
    if (!(miss & reg::miss_prefetch))
      hal::send(miss >> reg::miss_pe_shift & reg::miss_pe_mask,
                mapped ? event::mapped : event::refused);
  }
  // There is room in the FIFO now, so a PE whose miss was dropped may try again.
  if (miss & reg::miss_dropped)
    hal::send(miss >> reg::miss_dropped_pe_shift & reg::miss_pe_mask, event::mapped);
  return miss != 0;
}

template <typename Format> [[gnu::noinline]] bool handle_all(const Platform &platform) {
  for (bool busy = true; busy;) {
    const hal::Lock lock(Mutex::vmm); // for one miss, so that `map` gets its turn
    busy = handle_one<Format>(platform);
  }
  return true;
}

template <typename Format>
[[gnu::noinline]] bool map_in(const Platform &platform, uintptr_t address, bool write) {
  return map_quickly<Format>(platform, address, write, true);
}

} // namespace

void handle_misses() {
  const Platform &platform = hal::platform();
  with_format(platform, [&]<typename Format>(Format) { return handle_all<Format>(platform); });
}

// The PE knows its own address, so the FIFO only has to be kept empty. Mapping another's page in
// its place could go on for ever: that page may be replaced before its PE tries again.
bool handle_own_miss(uintptr_t address, bool write) {
  rab::take_miss();
  return map(address, write);
}

bool map(uintptr_t address, bool write) {
  const Platform &platform = hal::platform();
  return with_format(
      platform, [&]<typename Format>(Format) { return map_in<Format>(platform, address, write); });
}

void unmap(uintptr_t address) {
  const Platform &platform = hal::platform();
  if (platform.handler == pmca::Handler::host) { // it keeps no note here
    const unsigned end =
        platform.slices + (platform.options.l2_tlb ? pmca::l2_sets * pmca::l2_ways : 0);
    for (unsigned slice = 0; slice < end; ++slice)
      while (rab::maps(slice, address) && !rab::disable(slice)) {
      }
    return;
  }
  const hal::Lock lock(Mutex::vmm);
  State &state = *static_cast<State *>(platform.vmm);
  if (const unsigned slice = noted_slice(platform.options, state, address)) {
    while (!rab::disable(slice)) {
    }
    state.slices.release(platform, slice);
  }
}

} // namespace davit::firmware::vmm
