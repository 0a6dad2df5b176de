// RUN: %cc -O0 %ir %s > %t.ll
// RUN: %opt -S < %t.ll > %t.twice.ll
// RUN: opt -S < %t.ll | diff - %t.twice.ll
// RUN: %cc -O2 -c -emit-llvm %s -o %t.bc && %cc -O2 %t.bc -o %t %machine && %t | FileCheck %s
// RUN: %cc -O2 -fpass-plugin=%plugin %s -o %t %machine && %t | FileCheck %s
#include "machine.h"

PORTABLE int get(const int *p) { return *p; }

// The argument, the value and the result.
// CHECK: get: balanced accesses=3 ordered=0
// CHECK-NEXT: {{^}}7
int main(void) {
  const int value = 7;
  printf("%d\n", get(far(&value)));
}
