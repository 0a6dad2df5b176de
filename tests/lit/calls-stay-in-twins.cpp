// RUN: %cxx -O2 -DLIBRARY -c %s -o %t.o
// RUN: %cxx -O0 %s %t.o -o %t %machine && %t | FileCheck %s
// RUN: %cxx -O2 %s %t.o -o %t %machine && %t | FileCheck %s
#include "machine.h"

struct Shape {
  virtual int area(const int *side) const = 0;
};
const Shape &square();
int other_file(const int *p);
int replaced(const int *p);
int thrower(const int *p);

#ifdef LIBRARY
struct Square : Shape {
  int area(const int *side) const override { return *side * *side; }
};
const Shape &square() {
  static const Square shape;
  return shape;
}
int other_file(const int *p) { return *p + 1; }
int replaced(const int *p) { return *p + 2; }
int thrower(const int *p) { throw *p; }
#else
__attribute__((weak)) int replaced(const int *) { return -1; }

__attribute__((noinline)) static int by_pointer(const int *p, int unused) { return *p + 3; }
static int apply(int (*function)(const int *, int), const int *p) { return function(p, 0); }

static int count_down(const int *p, int n) {
  if (n == 0)
    return *p;
  [[clang::musttail]] return count_down(p, n - 1);
}

struct Cleanup {
  int *counter;
  ~Cleanup() { ++*counter; }
};
__attribute__((noinline)) static int pass_through(int *p) {
  const Cleanup cleanup{p};
  return thrower(p);
}

PORTABLE int inner(const int *p) { return *p + 4; }

PORTABLE void calls(int *p, int (*pointer)(const int *), int *out) {
  out[0] = square().area(p);
  out[1] = other_file(p);
  out[2] = replaced(p);
  out[3] = apply(by_pointer, p);
  out[4] = inner(p) + pointer(p);
  out[5] = count_down(p, 1000);
  try {
    pass_through(p);
  } catch (int thrown) {
    out[6] = thrown + *p;
  }
}

int main() {
  int value = 10;
  int out[7];
  // CHECK-NOT: inner
  // CHECK: calls: balanced
  calls(static_cast<int *>(far(&value)), inner, static_cast<int *>(far(out)));
  // CHECK-NEXT: {{^}}100 11 12 13 28 10 21
  for (const int result : out)
    printf("%d ", result);
}
#endif
