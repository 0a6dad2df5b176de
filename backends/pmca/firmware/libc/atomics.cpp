// Atomic operations on objects that are too wide, or too badly aligned, for an instruction. They
// are atomic among the PEs; a host thread uses locks of its own, which the accelerator cannot take.
#include "backends/pmca/firmware/libc/memory.hpp"
#include "backends/pmca/firmware/openmp/sync.hpp"

namespace davit::firmware::libc {

using openmp::RuntimeLock;

DAVIT_FIRMWARE(void, __atomic_load, (size_t bytes, void *object, void *result, int)) {
  const RuntimeLock lock;
  fw_memcpy(result, object, bytes);
}

DAVIT_FIRMWARE(void, __atomic_store, (size_t bytes, void *object, void *value, int)) {
  const RuntimeLock lock;
  fw_memcpy(object, value, bytes);
}

// `value` and `result` may be the same.
DAVIT_FIRMWARE(void, __atomic_exchange,
               (size_t bytes, char *object, const char *value, char *result, int)) {
  const RuntimeLock lock;
  for (size_t at = 0; at < bytes; ++at) {
    const char old = object[at];
    object[at] = value[at];
    result[at] = old;
  }
}

DAVIT_FIRMWARE(bool, __atomic_compare_exchange,
               (size_t bytes, void *object, void *expected, void *value, int, int)) {
  const RuntimeLock lock;
  const bool same = fw_memcmp(object, expected, bytes) == 0;
  if (same)
    fw_memcpy(object, value, bytes);
  else
    fw_memcpy(expected, object, bytes);
  return same;
}

} // namespace davit::firmware::libc
