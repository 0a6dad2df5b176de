// DEFINE: %{flags} = -O2 -march=x86-64-v3 --target=x86_64-linux-gnu -g0 -c %s
// DEFINE: %{code} = llvm-objdump -d --no-show-raw-insn --no-leading-addr --symbolize-operands \
// DEFINE:   --disassemble-symbols=dot,sum -
// RUN: clang %{flags} -ffunction-sections -o - | %{code} > %t.stock
// RUN: %cc %{flags} -ffunction-sections -o - | %{code} | diff - %t.stock
// RUN: FileCheck %s < %t.stock

// CHECK: <dot>:
// CHECK: vpmulld
static int product(int a, int b) { return a * b; }
int dot(const int *a, const int *b, int n) {
  int total = 0;
  for (int i = 0; i < n; ++i)
    total += product(a[i], b[i]);
  return total;
}

// CHECK: <sum>:
struct node {
  struct node *next;
  long value;
};
long sum(const struct node *n) { return n ? n->value + sum(n->next) : 0; }
