// RUN: not %cc --target=riscv32-unknown-elf -O2 -w -c %s -o %t.o 2>&1 | FileCheck %s
// RUN: not %cc --target=riscv32-unknown-elf -march=rv32im -O2 -w -c %s -o %t.o 2>&1 | FileCheck %s --check-prefix=NO-A
// RUN: not %cc --target=armv7-none-eabi -O2 -w -c %s -o %t.o 2>&1 | FileCheck %s --check-prefix=ARM
#include "machine.h"

// ARM: guard.c:[[@LINE+1]]:{{.*}} error: davit: portable functions cannot be built for armv7
PORTABLE void word(int *p) {
  // NO-A: guard.c:[[@LINE+1]]:{{.*}} error: davit: {{.*}} without the A extension
  __atomic_fetch_add(p, 1, __ATOMIC_RELAXED);
}

void two_words(long long *p) {
  // CHECK: guard.c:[[@LINE+1]]:{{.*}} error: davit: {{.*}}atomic operation
  __atomic_fetch_add(p, 1, __ATOMIC_RELAXED);
}

void assembly(int *p) {
  // CHECK: guard.c:[[@LINE+1]]:{{.*}} error: davit: a memory operand of inline assembly
  __asm__ volatile("sw zero, %0" : "=m"(*p));
}
