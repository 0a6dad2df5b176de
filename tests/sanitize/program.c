/* A user's program, for sanitizers to watch. Its argument names a bug for them to find. */
#include <davit/davit.h>

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#pragma omp requires unified_shared_memory

enum { count = 5000 };

/* snprintf has no twin, so the sanitizer's own version of it runs on the PE's stack. */
static long count_digits(const int *values, int offset) {
  long digits = 0;
#pragma omp target teams distribute parallel for reduction(+ : digits)
  for (int i = 0; i < count; ++i) {
    char text[16];
    digits += snprintf(text, sizeof text, "%d", values[i] + offset);
  }
  return digits;
}

static void count_fault(davit_status status, const char *message, void *faults) {
  (void)message;
  *(int *)faults += status == DAVIT_ERROR_FAULT;
}

int main(int argc, char **argv) {
  const char *bug = argc > 1 ? argv[1] : "";
  int *values = malloc(count * sizeof *values), faults = 0;
  for (int i = 0; i < count; ++i)
    values[i] = i;

  davit_set_error_handler(count_fault, &faults);
  long digits = 0;
  for (int round = 0; round < 3; ++round) {
    if (strcmp(bug, "fault") == 0)
      count_digits((const int *)64, 0);
    digits += count_digits(values, strcmp(bug, "arithmetic") == 0 ? INT_MAX : 0);
  }
  printf("%ld digits, %d faults\n", digits, faults);

  const int last = values[count - (strcmp(bug, "overrun") != 0)];
  free(values);
  return last != count - 1;
}
