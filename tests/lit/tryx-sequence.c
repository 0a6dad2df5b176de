// RUN: %cc --target=riscv64-unknown-elf -O2 -g0 -S %s -o - | FileCheck %s --check-prefixes=CHECK,RV64
// RUN: %cc --target=riscv32-unknown-elf -O2 -g0 -S %s -o - | FileCheck %s --check-prefixes=CHECK,RV32
// RUN: %cc --target=riscv64-unknown-elf -O0 -c %s -o %t.o && llvm-nm -u %t.o | count 0
// RUN: %cc --target=riscv32-unknown-elf -O2 -c %s -o %t.o && llvm-nm -u %t.o | count 0
// RUN: %cc --target=riscv64-unknown-elf -O2 -S -mllvm -davit-tryx=0x7000 %s -o - | FileCheck %s --check-prefix=MOVED
// RUN: %cc --target=riscv64-unknown-elf -O2 -S -mllvm -davit-guards=0 %s -o - | not grep missed
// RUN: %cc --target=riscv64-unknown-elf -O2 -S -mllvm -davit-local %s -o - | not grep missed
// RUN: %cc --target=riscv64-unknown-elf -O2 -S -mllvm -davit-miss-handler=self %s -o - | FileCheck %s --check-prefix=SELF
// RUN: %cc --target=riscv64-unknown-elf -O0 -c -mllvm -davit-tryx=0xF0000FFC %s -o %t.o
// RUN: %cc --target=riscv32-unknown-elf -O0 -c -mllvm -davit-tryx=0xFFFFFFFC %s -o %t.o
#include "machine.h"

struct node {
  struct node *next;
};

// A hit in a loop adds two instructions, and the function needs no frame.
// CHECK-LABEL: length:
// CHECK-NOT: sp
// CHECK: lui [[BASE:[a-z0-9]+]], 66049
// CHECK: l{{[dw]}} {{[a-z0-9]+}}, 0(a{{[0-9]}})
// CHECK-NEXT: lw [[STATUS:[a-z0-9]+]], -1028([[BASE]])
// CHECK-NEXT: bnez [[STATUS]],
// CHECK: andi {{[a-z0-9]+}}, [[STATUS]], 1
// SELF: call t0, davit_vmm_read_missed
// CHECK: call t0, davit.read_missed
// MOVED: lui [[BASE:[a-z0-9]+]], 7
// MOVED: lw {{[a-z0-9]+}}, 0([[BASE]])
PORTABLE int length(const struct node *n) {
  int count = 0;
  for (; n; n = n->next)
    ++count;
  return count;
}

// TRYX tells of one access, so each half has its own guard.
// CHECK-LABEL: wide:
// RV64-COUNT-1: -1028(
// RV32-COUNT-2: -1028(
// CHECK-NOT: -1028(
// CHECK: .Lfunc_end
void wide(long long *p, long long value) { *p = value; }

// CHECK-LABEL: unaligned:
// CHECK-COUNT-4: -1028(
// CHECK-NOT: -1028(
// CHECK: .Lfunc_end
struct __attribute__((packed)) odd {
  int value;
};
int unaligned(const struct odd *p) { return p->value; }

// CHECK-LABEL: add:
// CHECK: amoadd.w
// CHECK-NEXT: lw {{.*}}-1028(
int add(int *p) { return __atomic_fetch_add(p, 1, __ATOMIC_RELAXED); }

// No access comes between the reservation and its store, and a failure leads to TRYX first.
// CHECK-LABEL: add_byte:
// CHECK: lr.w
// CHECK-NEXT: and
// CHECK-NEXT: bne
// CHECK-NEXT: xor
// CHECK-NEXT: sc.w
// CHECK-NOT: bnez
// CHECK: lw {{.*}}-1028(
char add_byte(char *p) { return __atomic_fetch_add(p, 1, __ATOMIC_RELAXED); }

// These need no library, whose routines would have no guards.
struct big {
  long words[100];
};
void copy(struct big *to, const struct big *from) { *to = *from; }
void clear(struct big *to) { *to = (struct big){0}; }
void move(char *to, const char *from, unsigned bytes) { __builtin_memmove(to, from, bytes); }

unsigned count(const char *text) {
  unsigned length = 0;
  while (text[length])
    ++length;
  return length;
}

// A global's address may be folded into the access, and so into the miss path.
static int counter;
int next(void) { return ++counter; }

// A prefetch could miss, and the next guard would then repeat an access that had hit.
// RUN: %cc --target=riscv64-unknown-elf -march=rv64gc_zicbop -O2 -g0 -S %s -o - | not grep prefetch
void hint(const char *p) { __builtin_prefetch(p); }

// CHECK-LABEL: davit.read_missed:
// RV64: sd t5, 0(t4)
// RV64: ld t5, 0(t5)
// RV32: sw t5, 0(t4)
// RV32: lw t5, 0(t5)
// CHECK: jr t0
// CHECK: unimp
