// RUN: %cc -O2 -mllvm -davit-firmware %ir %s | FileCheck %s

// CHECK-DAG: @davit.twins = {{.*}} { ptr @davit.fw.memset, ptr @davit.fw.memset.twin, ptr [[NAME:@[a-z.0-9]+]], i64 1 }
// CHECK-DAG: = {{.*}} c"davit.fw.memset\00"

void davit_sim_write(int value);

__attribute__((visibility("hidden"))) void fill(char *p, int value,
                                                long n) __asm__("davit.fw.memset");

// The loop does not become a call to itself, the simulator is called directly, and the user's site
// is left alone.
// CHECK-LABEL: define internal {{.*}} @davit.fw.memset.twin(
// CHECK-NOT: @davit.callees
// CHECK-NOT: store ptr
// CHECK: call void @davit_sim_write(
void fill(char *p, int value, long n) {
  for (long i = 0; i < n; ++i)
    p[i] = (char)value;
  davit_sim_write(value);
}
