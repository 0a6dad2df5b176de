// RUN: %cxx -O0 %s -o %t %machine && %t | FileCheck %s --check-prefixes=CHECK,TWIN
// RUN: %cxx -O2 %s -o %t %machine && %t | FileCheck %s --check-prefixes=CHECK,TWIN
// RUN: env MODE=native %t | FileCheck %s --check-prefixes=CHECK,NATIVE
// RUN: env MODE=direct %t | FileCheck %s --implicit-check-not=:
// RUN: %cxx -O2 -mllvm -davit-twins=0 %s -o %t %machine
// RUN: %t | FileCheck %s --check-prefixes=CHECK,NATIVE
// RUN: llvm-nm %t | not grep -e twin -e davit_rt_add_unit
#include "machine.h"

struct Big {
  long a[5];
};
struct Pair {
  float x;
  long y;
};

PORTABLE Big twice(Big b, signed char add) {
  for (long &element : b.a)
    element = 2 * element + add;
  return b;
}

namespace maths {
template <typename T> PORTABLE inline T half(T value) { return value / 2; }
} // namespace maths

struct Counter {
  long total;
  PORTABLE Pair add(Pair p) { return {p.x + 1, total += p.y}; }
};

PORTABLE __attribute__((annotate("davit.restartable"))) static int factorial(int n) {
  return n ? n * factorial(n - 1) : 1;
}

int main() {
  const Big before{{1, 2, 3, 4, 5}};
  // TWIN: twice: balanced
  // NATIVE: twice: native flags=0
  // CHECK: {{^}}5 9
  printf("%ld %ld\n", before.a[4], twice(before, -1).a[4]);
  // TWIN-NEXT: maths::half<long double>: balanced
  // NATIVE-NEXT: maths::half<long double>: native
  // CHECK-NEXT: {{^}}1.5
  printf("%Lg\n", maths::half(3.0L));
  Counter counter{10};
  const Pair sum = counter.add({1, 2});
  // TWIN-NEXT: Counter::add: balanced
  // NATIVE-NEXT: Counter::add: native
  // CHECK-NEXT: {{^}}2 12
  printf("%g %ld\n", sum.x, sum.y);
  // Recursion stays within one job.
  // TWIN-NEXT: factorial: balanced
  // NATIVE-NEXT: factorial: native flags=2
  // CHECK-NEXT: {{^}}120
  printf("%d\n", factorial(5));
}
