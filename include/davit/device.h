/* What a kernel can ask of the accelerator. The same source runs on the host back end, where
 * scratchpads are the heap, a DMA is a copy, and the rest does nothing.
 *
 * Any PE or thread may call these functions. On an accelerator none of them returns an error: a
 * bad request faults the job, with a message that names the source line. */
#ifndef DAVIT_DEVICE_H
#define DAVIT_DEVICE_H

#include <davit/types.h>

#ifdef __cplusplus
extern "C" {
#endif
#if defined(_OPENMP) && defined(__clang__)
#pragma omp begin declare target
#endif

typedef enum davit_scratchpad {
  DAVIT_L1 = 1, /* the calling PE's cluster's; other clusters reach it more slowly */
  DAVIT_L2 = 2  /* shared by all clusters */
} davit_scratchpad;

/* Uninitialised memory, aligned to 16 bytes, which the caller frees before the job ends. Asking
 * for more than is left faults the job. */
DAVIT_API void *davit_scratch_alloc(davit_scratchpad scratchpad, size_t bytes);

/* Frees what `davit_scratch_alloc` returned. Null is ignored. */
DAVIT_API void davit_scratch_free(void *memory);

/* The largest block that `davit_scratch_alloc` could return now. */
DAVIT_API size_t davit_scratch_available(davit_scratchpad scratchpad);

/* Names a transfer. Zero names none, and waiting for it returns at once. */
typedef uint64_t davit_dma;

/* Starts a copy between any two ranges that do not overlap. Both belong to the DMA engine until
 * `davit_dma_wait` returns. Blocks while a page is being mapped or all channels are busy. */
DAVIT_API davit_dma davit_dma_start(void *to, const void *from, size_t bytes);

/* Sleeps until the transfer, and all that this PE started before it, are complete. */
DAVIT_API void davit_dma_wait(davit_dma transfer);

/* Blocks until each page of the range has been given a translation. Translations are replaced in
 * the usual way, so a range larger than the RAB displaces its own start. */
DAVIT_API void davit_map(const void *memory, size_t bytes, davit_direction direction);

/* Drops the range's translations, so that their slices are reused first. Waits for DMA on them. */
DAVIT_API void davit_unmap(const void *memory, size_t bytes);

/* Asks for the range's translations without waiting. Never faults, whatever the address. */
DAVIT_API void davit_prefetch(const void *memory, size_t bytes);

/* The calling PE's cycles since the job began. On the host: nanoseconds of a monotonic clock. */
DAVIT_API uint64_t davit_cycles(void);

#if defined(_OPENMP) && defined(__clang__)
#pragma omp end declare target
#endif
#ifdef __cplusplus
}
#endif
#endif
