// The first loop leads straight into the second, so what the second needs is computed inside it.
// RUN: %cc -O2 %s -o %t %machine && %t | FileCheck %s
#include "machine.h"

PORTABLE void both(int *a, int *b, unsigned long n, unsigned long stride) {
  if (n == 0)
    return;
  for (unsigned long i = 0; i < n; ++i)
    a[i] = (int)i;
  for (unsigned long i = 0; i < n; ++i)
    b[i * stride] = 1;
  for (unsigned long i = 0; i < n; ++i)
    a[i] += b[i];
}

static _Alignas(4096) int first[2000], second[6000];

int main(void) {
  both(far(first), far(second), 2000, 3);
  // CHECK: 1999 1999 1 0
  printf("%d %d %d %d\n", first[1998], first[1999], second[5997], second[5998]);
}
