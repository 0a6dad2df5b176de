// A file may hold anything outside its kernels.
// REQUIRES: x86_64
// RUN: %cxx -O0 %s -o %t %machine && %t | FileCheck %s
// RUN: %cxx -O2 %s -o %t %machine && %t | FileCheck %s
// RUN: %cxx -O2 -flto=thin -fuse-ld=lld %s -o %t %machine && %t | FileCheck %s
// RUN: %cxx -O1 -fsanitize=address,undefined -fstack-protector-all --coverage -c %s -o %t.o
#include "machine.h"

#include <coroutine>
#include <csetjmp>

int interpret(const int *code) {
  static void *const labels[] = {&&stop, &&more};
  int count = 0;
  goto *labels[*code];
more:
  ++count;
  goto *labels[*++code];
stop:
  return count;
}

int assembly(int x) {
  asm("addl $2, %0" : "+r"(x));
  return x;
}

int assembly_jump() {
  asm goto("jmp %l0" : : : : there);
  return 0;
there:
  return 4;
}

__attribute__((naked)) int bare() { asm("movl $5, %eax; ret"); }

__attribute__((target("avx2"))) int wide(int __attribute__((vector_size(32))) v) {
  return __builtin_ia32_movmskps256((float __attribute__((vector_size(32))))v);
}

__attribute__((target_clones("avx2", "default"))) int chosen(int x) { return x + 1; }

int jump(int size) {
  char *buffer = static_cast<char *>(__builtin_alloca(size));
  std::jmp_buf place;
  if (setjmp(place))
    return 7;
  printf("%.0s", __builtin_strcpy(buffer, ""));
  std::longjmp(place, 1);
}

struct Task {
  struct promise_type {
    Task get_return_object() { return {}; }
    std::suspend_never initial_suspend() { return {}; }
    std::suspend_never final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() {}
  };
};
Task coroutine(int *out) {
  co_await std::suspend_never{};
  *out = 8;
}

// A kernel can call all of it. What has no twin runs natively.
PORTABLE void everything() {
  const int code[] = {1, 1, 0};
  int eight = 0;
  coroutine(&eight);
  printf("%d %d %d %d %d %d %d\n", interpret(code), assembly(1), assembly_jump(), bare(), chosen(5),
         jump(16), eight);
}

// CHECK: {{^}}2 3 4 5 6 7 8
// CHECK-NEXT: everything: balanced
int main() { everything(); }
