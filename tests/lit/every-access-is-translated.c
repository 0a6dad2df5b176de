// Each function gets addresses that fault unless the access is guarded.
// RUN: %cc -O0 %s -o %t %machine && %t | FileCheck %s
// RUN: %cc -O1 %s -o %t %machine && %t | FileCheck %s
// RUN: %cc -O3 %s -o %t %machine && %t | FileCheck %s
// RUN: %cc -Os -g %s -o %t %machine && %t | FileCheck %s
// RUN: %cc -O2 -flto -fuse-ld=lld %s -o %t %machine && %t | FileCheck %s
// RUN: %cc -O2 -flto=thin -fuse-ld=lld %s -o %t %machine && %t | FileCheck %s
#include "machine.h"

#include <stdarg.h>

struct small {
  long a, b, c;
};
struct big {
  long a[40];
};
typedef int __attribute__((ext_vector_type(4))) vector;
typedef _Bool __attribute__((ext_vector_type(4))) mask;

__attribute__((noinline)) long by_value(struct small s, struct big b) { return s.c + b.a[39]; }

__attribute__((noinline)) double variadic(int count, ...) {
  va_list list;
  va_start(list, count);
  double sum = 0;
  while (count--)
    sum += va_arg(list, double);
  va_end(list);
  return sum;
}

PORTABLE long copies(struct small *s, struct big *b, char *text) {
  s[1] = s[0];
  b[1] = b[0];
  __builtin_memset(&s[0], 1, sizeof *s);
  __builtin_memset(&b[0], 0, sizeof *b);
  __builtin_memmove(text + 1, text, 3);
  return by_value(s[1], b[1]);
}

PORTABLE int atomics(int *p) {
  int expected = 5;
  __atomic_fetch_add(p, 4, __ATOMIC_RELAXED);
  __atomic_compare_exchange_n(p, &expected, 9, 0, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
  return *(volatile int *)p;
}

PORTABLE double arguments(double *p) { return variadic(2, p[0], p[1]); }

PORTABLE int masked(int *p, int lanes) {
  const mask chosen = {1, lanes > 1, lanes > 2, lanes > 3};
  const vector v = __builtin_masked_load(chosen, p, (vector){0, 0, 0, 0});
  return v[0] + v[1] + v[2] + v[3];
}

PORTABLE long straddle(char *p) {
  long value;
  __builtin_memcpy(&value, p + 4092, sizeof value);
  return value;
}

_Thread_local int own = 6;
PORTABLE int thread_local_variable(void) { return own++; }

PORTABLE void write_to_null(void) {
  int *p = 0;
  *p = 1;
}

int main(void) {
  struct small s[2] = {{1, 2, 3}};
  struct big b[2] = {{{[39] = 40}}};
  char text[] = "abcde";
  const long sum = copies(far(s), far(b), far(text));
  // CHECK: copies: balanced
  // CHECK-NEXT: {{^}}43 101010101010101 0 aabce
  printf("%ld %lx %ld %s\n", sum, s[0].c, b[0].a[39], text);

  int counter = 1;
  // CHECK-NEXT: atomics: balanced {{.*}} ordered=3
  // CHECK-NEXT: {{^}}9
  printf("%d\n", atomics(far(&counter)));

  double reals[] = {1.5, 2};
  // CHECK-NEXT: arguments: balanced
  // CHECK-NEXT: {{^}}3.5
  printf("%g\n", arguments(far(reals)));

  int lanes[] = {1, 2, 4, 8};
  // CHECK-NEXT: masked: balanced
  // CHECK-NEXT: {{^}}7
  printf("%d\n", masked(far(lanes), 3));

  static _Alignas(4096) char pages[8192] = {[4092] = 1, [4096] = 2};
  // CHECK-NEXT: straddle: balanced
  // CHECK-NEXT: {{^}}200000001
  printf("%lx\n", straddle(far(pages)));

  // CHECK-NEXT: thread-local address
  // CHECK: thread_local_variable: balanced
  // CHECK-NEXT: {{^}}6
  printf("%d\n", thread_local_variable());

  // CHECK-NEXT: null write in write_to_null at {{.*}}every-access-is-translated.c:68
  write_to_null();
}
