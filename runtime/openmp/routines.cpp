// The OpenMP routines whose answers from LLVM's host device would be untrue of Davit's.
#include "runtime/core/bridge.h"
#include "runtime/openmp/device_memory.hpp"
#include "runtime/openmp/launch.hpp"

#include <omp.h>
#include <sys/mman.h>
#include <unistd.h>

namespace davit::openmp {
namespace {

// The threads of a kernel that runs natively are libomp's own and know of no construct, but the
// code that they run tells their device.
std::optional<int> device_running(const void *caller) {
  const auto device = current_device();
  return device ? device : DeviceMemory::instance().device_of(caller);
}

bool is_mapped(const void *memory, size_t bytes) {
  const auto address = reinterpret_cast<uintptr_t>(memory);
  const uintptr_t page = address & ~uintptr_t(getpagesize() - 1);
  // MS_ASYNC does nothing, except fail on a hole.
  return bytes <= PTRDIFF_MAX &&
         msync(reinterpret_cast<void *>(page), address - page + bytes, MS_ASYNC) == 0;
}

} // namespace
} // namespace davit::openmp

using namespace davit::openmp;

DAVIT_API int omp_get_device_num() {
  const auto device = device_running(__builtin_return_address(0));
  return device ? *device : omp_get_initial_device();
}

// From OpenMP 5.0 on, <omp.h> answers this at compile time.
DAVIT_API int omp_is_initial_device() { return !device_running(__builtin_return_address(0)); }

DAVIT_API int omp_target_is_accessible(const void *memory, size_t bytes, int device) {
  if (!memory || device < -1 || device > omp_get_initial_device() || !is_mapped(memory, bytes))
    return 0;
  return device == -1 || device == omp_get_initial_device() ||
         (davit_rt_capabilities() & DAVIT_CAN_FOLLOW_POINTERS);
}
