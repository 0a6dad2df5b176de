// RUN: not %cc --target=riscv32-unknown-elf -O2 -w -c %s -o %t.o 2>&1 | FileCheck %s
// RUN: not %cc --target=riscv32-unknown-elf -march=rv32im -O2 -w -c %s -o %t.o 2>&1 | FileCheck %s --check-prefix=NO-A
// RUN: not %cc --target=armv7-none-eabi -O2 -w -c %s -o %t.o 2>&1 | FileCheck %s --check-prefix=ARM
// RUN: not %cc --target=riscv32-unknown-elf -march=rv32ea -O2 -w -c %s -o %t.o 2>&1 | FileCheck %s --check-prefix=E
// RUN: not %cc --target=riscv64-unknown-elf -fstack-protector-all -O2 -w -c %s -o %t.o 2>&1 | FileCheck %s --check-prefix=CANARY
// RUN: not %cc --target=riscv64-unknown-elf -march=rv64gcv -O2 -w -c %s -o %t.o 2>&1 | FileCheck %s --check-prefix=VECTOR
#include "machine.h"

// E: guard.c:[[@LINE+3]]:{{.*}} error: davit: guards need the registers t3 to t6
// CANARY: guard.c:[[@LINE+2]]:{{.*}} error: davit: {{.*}} use -fno-stack-protector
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

void odd_size(void *buffer) {
  // CHECK: guard.c:[[@LINE+1]]:{{.*}} error: davit: this atomic operation is a library call
  __atomic_store((struct three { char bytes[3]; } *)buffer, &(struct three){}, __ATOMIC_RELAXED);
}

#ifdef __riscv_vector
#include <riscv_vector.h>
// VECTOR: guard.c:[[@LINE+1]]:{{.*}} error: davit: the accesses of this built-in function
vint32m1_t vector(const int *p) { return __riscv_vle32_v_i32m1(p, 4); }
#endif
