/* For programs that check themselves, in kernels too. The first failure ends the process. */
#ifndef DAVIT_TESTS_OPENMP_CHECK_H
#define DAVIT_TESTS_OPENMP_CHECK_H

#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

#pragma omp begin declare target
static inline void check_failed(const char *function, int line, const char *condition) {
  dprintf(2, "%s:%d: failed: %s\n", function, line, condition);
  _Exit(1);
}

/* Takes long enough for other threads to overtake this one. */
static inline void dawdle(int steps) {
  for (volatile int step = 0; step < steps; step = step + 1) {
  }
}
#pragma omp end declare target

#define CHECK(...) ((__VA_ARGS__) ? (void)0 : check_failed(__func__, __LINE__, #__VA_ARGS__))

#endif
