/* The test bench of Paraskevas et al.: a device copies one buffer to another. So little work is
 * done that the total time shows what it costs to share the memory. */
#include "examples/support/example.h"

#include <davit/functions.h>

int main(int argc, char **argv) {
  size_t pages = 20;
  read_sizes(argc, argv, "dma_copy [PAGES]    copies 20 pages of 4 KiB, or PAGES", &pages, 1,
             1 << 20);
  const size_t bytes = pages * 4096, count = bytes / sizeof(uint32_t);

  uint32_t *source = shared(bytes, DAVIT_HINT_CPU_WRITES | DAVIT_HINT_SEQUENTIAL);
  uint32_t *destination = shared(bytes, DAVIT_HINT_CPU_READS);
  for (size_t i = 0; i < count; ++i)
    source[i] = (uint32_t)i + 1;

  check(davit_copy(destination, source, bytes));

  size_t wrong = 0;
  for (size_t i = 0; i < count; ++i)
    wrong += destination[i] != (uint32_t)i + 1;
  printf("copied %zu bytes, %zu words wrong\n", bytes, wrong);

  check(davit_free(destination));
  check(davit_free(source));
  return wrong != 0;
}
