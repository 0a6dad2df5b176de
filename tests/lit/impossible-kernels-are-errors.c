// RUN: not %cc -O2 -c %s -o %t.o 2>&1 | FileCheck %s
// RUN: not %cc -O2 %offload -c %s -o %t.o 2>&1 | FileCheck %s --check-prefix=REGION
#include "machine.h"

// CHECK: errors.c:[[@LINE+1]]:{{.*}} error: davit: a portable function cannot be variadic
PORTABLE void variadic(int count, ...) {}

PORTABLE void assembly(void) {
  // CHECK-NOT: errors.c:[[@LINE+1]]:
  __asm__ volatile("" ::: "memory");
  // CHECK: errors.c:[[@LINE+1]]:{{.*}} error: davit: the host's assembly language cannot run
  __asm__ volatile("nop");
}

PORTABLE int computed(int i) {
  void *labels[] = {&&one, &&two};
  // CHECK: errors.c:{{[0-9]+}}:{{.*}} error: davit: a computed goto cannot run
  goto *labels[i];
one:
  return 1;
two:
  return 2;
}

void region(void) {
#pragma omp target parallel
  {
    // REGION: errors.c:[[@LINE+1]]:{{.*}} error: davit: the host's assembly language cannot run
    __asm__ volatile("nop");
  }
}
