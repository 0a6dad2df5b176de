// Results, counts and the time of every yield are the same with and without the fast path.
// RUN: %cc -O2 -Rpass=davit %s -o %t.fast %machine 2>&1 | FileCheck %s --check-prefix=REMARK
// RUN: %cc -O2 -mllvm -davit-fast-loops=0 %s -o %t.slow %machine
// RUN: %t.fast > %t.fast.txt && %t.slow > %t.slow.txt && diff %t.fast.txt %t.slow.txt
// RUN: FileCheck %s --implicit-check-not=LEAKED < %t.fast.txt
// RUN: env MODE=direct %t.fast > %t.native.txt
// RUN: grep -v balanced %t.fast.txt | diff - %t.native.txt
#include "machine.h"

struct __attribute__((packed)) odd {
  char tag;
  long value;
};

// REMARK-COUNT-5: {{checks this loop once for each page|has one guard for each}}
PORTABLE void product(int n, const float *a, const float *b, float *c) {
  for (int i = 0; i < n; ++i)
    for (int k = 0; k < n; ++k)
      for (int j = 0; j < n; ++j)
        c[i * n + j] += a[i * n + k] * b[k * n + j];
}

PORTABLE unsigned backwards(const unsigned *p, long n) {
  unsigned hash = 0;
  while (n--)
    hash = hash * 31 + p[n];
  return hash;
}

// Some of these values lie across two pages.
PORTABLE long unaligned(struct odd *p, int n) {
  long sum = 0;
  for (int i = 0; i < n; ++i)
    p[i].value = sum += p[i].value + i;
  return sum;
}

PORTABLE void one_after_another(int *p, int n, int m) {
  int *q = p;
  for (; q < p + n; ++q)
    q[1] += q[0] + 1;
  for (int i = 0; i < m; i += 3)
    q[i] ^= p[i];
}

static _Alignas(4096) float a[50 * 50], b[50 * 50], c[50 * 50];
static _Alignas(4096) unsigned words[9000];
static _Alignas(4096) struct odd odds[3000];

int main(void) {
  for (int i = 0; i < 50 * 50; ++i) {
    a[i] = i % 7;
    b[i] = i % 5;
  }
  // Four accesses for each of 125000 steps, and four arguments.
  // CHECK: product: balanced accesses=500004
  product(50, far(a), far(b), far(c));
  printf("%g %g\n", c[0], c[2499]);
  for (int n = 0; n < 3000; n += n < 8 ? 1 : 997) {
    one_after_another(far(words + n), n, n);
    printf("%u\n", backwards(far(words), 3 * n));
    printf("%ld\n", unaligned(far(odds), n));
  }
}
