// Waiting for simulated time to pass. The event unit has no timer, so a PE spins.
#pragma once

#include "backends/pmca/firmware/libc/host_threads.hpp"
#include "backends/pmca/firmware/openmp/sync.hpp"

namespace davit::firmware::libc {

class Deadline {
public:
  static Deadline never() { return Deadline(UINT64_MAX); }

  static Deadline after(int64_t nanoseconds) {
    const uint64_t wait = openmp::larger<int64_t>(nanoseconds, 0);
    const uint64_t mhz = hal::platform().clock_mhz;
    return Deadline(hal::cycles() + wait / 1000 * mhz + wait % 1000 * mhz / 1000);
  }
  static Deadline after(const timespec &time) {
    return after(to_nanoseconds(time.tv_sec, time.tv_nsec));
  }

  // As far ahead in simulated time as `time` is on the host's clock.
  static Deadline at(clockid_t clock, const timespec &time) {
    return after(davit_sim_time_until(clock, time.tv_sec, time.tv_nsec));
  }

  bool is_never() const { return cycle_ == UINT64_MAX; }
  bool has_passed() const { return hal::cycles() >= cycle_; }

private:
  explicit Deadline(uint64_t cycle) : cycle_(cycle) {}
  uint64_t cycle_;
};

// Between two looks at something that cannot wake this PE. A look at the clock is slow to simulate,
// and divisions pass the time with few instructions.
inline void back_off() {
  constexpr unsigned divisions = 10;
  uintptr_t value = UINTPTR_MAX;
  uintptr_t divisor = 3;
  for (unsigned step = 0; step < divisions; ++step) {
    __asm__ volatile("" : "+r"(value), "+r"(divisor));
    value /= divisor;
  }
}

} // namespace davit::firmware::libc
