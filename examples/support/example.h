/* What the small examples share. Each helper ends the program with a message if it fails. */
#ifndef EXAMPLES_SUPPORT_EXAMPLE_H
#define EXAMPLES_SUPPORT_EXAMPLE_H

#include <davit/davit.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static inline void check(davit_status status) {
  if (status != DAVIT_OK) {
    fprintf(stderr, "davit: %s\n", davit_last_error());
    exit(1);
  }
}

/* Memory that the back end shares cheaply, with hints that say how the CPU uses it. */
static inline void *shared(size_t bytes, uint32_t hints) {
  void *memory = davit_alloc(bytes);
  check(memory ? davit_set_hints(memory, bytes, hints) : DAVIT_ERROR_NO_MEMORY);
  return memory;
}

static inline void *private_memory(size_t bytes) {
  void *memory = calloc(bytes, 1);
  if (!memory) {
    fprintf(stderr, "davit: there is no memory for %zu bytes; choose a smaller size\n", bytes);
    exit(1);
  }
  return memory;
}

/* Reads `count` whole numbers from 1 to `most`. With no arguments, `sizes` keeps its defaults. */
static inline void read_sizes(int argc, char **argv, const char *usage, size_t *sizes, int count,
                              size_t most) {
  if (argc == 2 && (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0)) {
    printf("usage: %s\n", usage);
    exit(0);
  }
  if (argc != 1 && argc != count + 1) {
    fprintf(stderr, "davit: wrong number of arguments\nusage: %s\n", usage);
    exit(2);
  }
  for (int index = 1; index < argc; ++index) {
    char *end = NULL;
    const long long size = strtoll(argv[index], &end, 10);
    if (*end != '\0' || size < 1 || (size_t)size > most) {
      fprintf(stderr, "davit: '%s' is no number from 1 to %zu\nusage: %s\n", argv[index], most,
              usage);
      exit(2);
    }
    sizes[index - 1] = (size_t)size;
  }
}

/* The same numbers on every machine, from 0 to 255. */
static inline uint32_t next_byte(uint32_t *state) {
  *state = *state * 1664525U + 1013904223U;
  return *state >> 24;
}

#endif
