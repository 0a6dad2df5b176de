/* Fixed-function units of your own, for the simulated dispatcher of DAVIT_BACKEND=smmu.
 *
 * Build a shared library that exports `davit_fixed_units`, and name it in `dispatcher.library`. A
 * job then runs on a unit if its function has that name and those arguments. See
 * docs/dispatcher.md.
 */
#ifndef DAVIT_UNIT_H
#define DAVIT_UNIT_H

#include <davit/types.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct davit_fixed_unit {
  uint32_t size; /* sizeof(davit_fixed_unit) */
  /* At most 51 characters. The name of a standard function replaces its unit. */
  const char *name;
  /* A letter for each argument: v for a value, or for a buffer i (in), o (out) or b (both). At most
   * 16, of which at most 8 are buffers. */
  const char *arguments;
  /* Computes one job. The unit's DMA has put each buffer in local memory, aligned for any type, to
   * which its argument now points; `bytes` has its length at the same index. Set `*cycles` to the
   * fabric cycles that the computation takes. Any status but DAVIT_OK refuses the job, and nothing
   * is stored. One thread at a time calls it, and it must not call Davit. */
  davit_status (*run)(const davit_value *arguments, const size_t *bytes, davit_value *result,
                      uint64_t *cycles);
} davit_fixed_unit;

/* The library defines this. The result is static, and ends with a null. */
DAVIT_API const davit_fixed_unit *const *davit_fixed_units(void);

#ifdef __cplusplus
}
#endif
#endif
