// C gives a function's static variables of one name a number, which differs on host and device.
// RUN: %cc -O2 %offload %s -o %t %machine && %t | FileCheck %s
// RUN: not %cc -O2 %offload -DAMBIGUOUS -c %s -o %t.o 2>&1 | FileCheck %s --check-prefix=ERROR
#pragma omp requires unified_shared_memory
#include "machine.h"

int host_only(int which) {
  if (which) {
    static int count;
    return ++count;
  }
  static int count;
  return ++count;
}

int next(int which) {
  if (which) {
    static int count = 100;
    return ++count;
  }
  static int count = 200;
  return ++count;
}

// ERROR: order.c:[[@LINE+1]]:{{.*}} davit: {{.*}} named 'count', and they cannot be told apart
int main(void) {
#ifdef AMBIGUOUS
  static int count;
  ++count;
#pragma omp target
  {
    static int count;
    next(++count);
  }
#endif
#pragma omp target
  {
    next(0);
    next(1);
    next(1);
  }
  // CHECK: {{^}}202 103
  printf("%d %d\n", next(0), next(1));
}
