// Kernels that reach code or variables which only the host has.
#include "tests/support/catch.hpp"
#include "tests/toolchain/project.hpp"

using namespace davit::test;

namespace {

void check_stops(const Project &project, const std::string &command, const std::string &cause) {
  const auto result = project.attempt(command);
  INFO(command << ": " << result);
  CHECK(result.status == 1);
  CHECK(result.out.empty());
  CHECK(result.err.starts_with("davit: "));
  CHECK(contains(result.err, cause));
}

void check_warns(const Project &project, const std::string &command, const std::string &cause) {
  const auto result = project.attempt(command);
  INFO(command << ": " << result);
  CHECK(result.ok());
  CHECK(result.err.starts_with("davit: warning: "));
  CHECK(contains(result.err, cause));
}

} // namespace

TEST_CASE("device code that names a mapped global uses the copy") {
  const Project project;
  project.write("main.c", R"(#include <stdio.h>
int whole[16], part[16], *pointer, counted[2], unmapped = 5;
static int hidden[16];
static void count(void) { counted[1] += counted[0] + unmapped; }
int main(void) {
  int block[16] = {0};
  pointer = block;
#pragma omp target teams distribute parallel for reduction(+ : whole[:16], hidden[:16]) map(whole)
  for (int i = 0; i < 64; ++i) ++whole[i % 16], hidden[i % 16] += 2;
#pragma omp target parallel for reduction(+ : part[2:8], pointer[4:8]) map(part[2:8], pointer[4:8])
  for (int i = 0; i < 64; ++i) ++part[2 + i % 8], pointer[4 + i % 8] += 2;
  printf("%d %d %d %d, ", whole[15], hidden[0], part[9], block[11]);

#pragma omp target data map(counted)
  {
#pragma omp target nowait depend(out : counted)
    counted[0] = 10;
#pragma omp target nowait depend(inout : counted)
    count();
#pragma omp target device(1) depend(in : counted) map(to : counted)
    count();
    printf("%d ", counted[1]);
  }
  printf("%d ", counted[1]);
#pragma omp target
  count();
  printf("%d\n", counted[1]);
})");
  project.sh(std::string("davit-cc main.c ") + GENERATE("-O0", "-O2"));
  project.check_offloads("a.out", "4 8 8 16, 0 15 30\n", 0);
}

TEST_CASE("a pointer that a file's other device code names is not redirected, and stops") {
  const Project project;
  project.write("main.c", R"(int block[4], *pointer = block;
static int first(void) { return *pointer; }
int other(void) {
  int value;
#pragma omp target map(from : value)
  value = first();
  return value;
}
int main(void) {
#pragma omp target parallel for reduction(+ : pointer[:4]) map(pointer[:4])
  for (int i = 0; i < 4; ++i) ++pointer[i];
})");
  check_stops(project, "davit-cc main.c; ./a.out", "'pointer', but what that points to");
}

TEST_CASE("host code that a kernel calls never disagrees with a mapped copy in silence") {
  const Project project;
  project.write("callee.c", R"(extern int table[], sums[], *heap;
int scale = 2;
int look_up(int i) { return table[i] * scale; }
void add(int i) { ++sums[i]; }
void add_to_heap(int i) { ++heap[i]; }
)");
  project.write("main.c", R"(#include <stdio.h>
#include <stdlib.h>
int table[4] = {1, 2, 3, 4}, sums[4], *heap;
__attribute__((visibility("hidden"))) int look_up(int i);
void add(int i), add_to_heap(int i);
void indirectly(int i) { add(i); }
int main(int argc, char **argv) {
  heap = calloc(4, sizeof *heap);
  switch (argc > 1 ? argv[1][0] : 0) {
  case 'w':
#pragma omp target map(sums[1:2])
    indirectly(1);
    break;
  case 'r':
#pragma omp target
    table[0] = 7, sums[0] = look_up(0);
    break;
  case 'h':
#pragma omp target map(heap[:4])
    add_to_heap(1);
    break;
  default:
#pragma omp target parallel for
    for (int i = 0; i < 4; ++i) table[i] += 1;
#pragma omp target parallel for map(to : table)
    for (int i = 0; i < 4; ++i) sums[i] = look_up(i) + table[i];
#pragma omp target
    add(3);
  }
  printf("%d\n", sums[3]);
})");
  const bool twins = GENERATE(true, false);
  project.sh(std::string(twins ? "davit-cc" : "gcc") +
             " -O2 -c callee.c; davit-cc -O2 main.c callee.o");
  project.check_offloads("a.out", "16\n", 0);
  for (const std::string run : {"DAVIT_BACKEND=host ./a.out ", "DAVIT_BACKEND=pmca ./a.out "}) {
    check_stops(project, run + "write", twins ? "'sums', but that is also" : "without twins");
    check_stops(project, run + "heap", twins ? "'heap', but what that points" : "without twins");
    if (twins)
      check_stops(project, run + "read", "'table'");
  }
}

TEST_CASE("a write to the host's side is not lost in silence, however deep and whoever mapped it") {
  const Project project;
  project.write("callee.c", R"(extern struct Box { int *data; } *box;
extern unsigned long number;
void add(int i) { ++box->data[i]; }
void add_by_number(int i) { ++((int *)number)[i]; }
int peek(int i) { return box->data[i]; }
void meet(_Atomic int *step) {
  for (*step = box ? 1 : 0; *step != 2;) {}
}
)");
  project.write("main.c", R"(#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
struct Box { int *data; } *box;
unsigned long number;
int declared[4];
#pragma omp declare target(declared)
_Atomic int step;
void add(int), add_by_number(int), meet(_Atomic int *);
int peek(int);
void *add_to_data(void *unused) {
#pragma omp target
  add(1);
  return 0;
}
void *wait_in_kernel(void *flag) {
#pragma omp target is_device_ptr(flag)
  meet(flag);
  return 0;
}
int main(int argc, char **argv) {
  int *data = calloc(64, sizeof *data), *gone = mmap(0, 4096, 3, MAP_PRIVATE | MAP_ANON, -1, 0);
  int seen = 0;
  box = malloc(sizeof *box);
  box->data = data;
  number = (unsigned long)data;
  pthread_t thread;
  switch (argc > 1 ? argv[1][0] : 0) {
  case 'a':
#pragma omp target map(data[:4])
    add(1);
    break;
  case 'i':
#pragma omp target map(data[:4])
    add_by_number(1);
    break;
  case 'e':
#pragma omp target data map(data[:4])
    add_to_data(0);
    break;
  case 't':
#pragma omp target data map(data[:4])
    pthread_create(&thread, 0, add_to_data, 0), pthread_join(thread, 0);
    break;
  case 'n':;
#pragma omp target enter data map(to : data[:4])
#pragma omp target nowait map(from : seen)
    add(1), seen = data[1];
#pragma omp taskwait
#pragma omp target exit data map(release : data[:4])
    break;
  case 'l':;
#pragma omp target enter data map(to : data[:4])
    add_to_data(0);
#pragma omp target map(from : seen)
    seen = data[1];
    break;
  case 'd':
    box->data = declared;
    add_to_data(0);
#pragma omp target update from(declared)
    break;
  case 'r': {
    struct Box *mapped = box;
#pragma omp target map(to : mapped[:1], data[:4]) map(from : seen)
    data[1] = 5, seen = peek(1);
    break;
  }
  default:; // While a kernel runs, the host writes, updates and unmaps what is its own.
#pragma omp target enter data map(to : data[:32], data[32:16], data[48:16], gone[:4])
    munmap(gone, 4096);
    pthread_create(&thread, 0, wait_in_kernel, &step);
    while (step != 1) {}
    data[0] = 1, data[31] = 2, data[32] = 3, data[48] = 4;
#pragma omp target update to(data[:1])
#pragma omp target exit data map(release : data[32:16])
    step = 2;
    pthread_join(thread, 0);
#pragma omp target update to(data[31:1])
#pragma omp target exit data map(from : data[:32]) map(release : data[48:16])
  }
  printf("%d %d %d %d\n", data[0], data[31], data[32] + data[48], seen + data[1] + declared[1]);
}
)");
  project.sh("davit-cc -c main.c callee.c; davit-cc main.o callee.o -o twins\n"
             "gcc -c callee.c; davit-cc main.o callee.o -o native");
  for (const std::string program : {"twins", "native"}) {
    project.check_offloads(program, "1 2 7 0\n", 0);
    for (const char *start : {"DAVIT_BACKEND=host ./", "DAVIT_BACKEND=pmca ./"}) {
      const std::string run = start + program;
      for (const char *way : {" argument", " integer"})
        check_stops(project, run + way, "mapped bytes changed meanwhile");
      for (const char *way : {" enclosing", " thread", " declared"})
        check_warns(project, run + way, "a copy back would overwrite");
      check_warns(project, run + " nowait", "never got the change");
      check_warns(project, run + " later", "another kernel would use the copy");
    }
  }
  check_stops(project, "./twins read", "'box', but what that points to");
}

TEST_CASE("the host may refill a mapped buffer during a kernel") {
  const Project project;
  project.write("refill.c", R"(#include <stdio.h>
#include <stdlib.h>
char letters[] = "abc";
const char *name = NAME;
int letter(void) { return name[0]; }
int main(void) {
  _Atomic int step = 0, *flag = &step;
  int *data = calloc(4, sizeof *data), seen = 0;
#pragma omp target data map(to : data[:4])
  {
#pragma omp target nowait map(from : seen) is_device_ptr(flag)
    {
      for (*flag = 1; *flag != 2;) {}
      seen = letter() + data[1];
    }
    while (step != 1) {}
    data[1] = 7;
    step = 2;
#pragma omp taskwait
  }
  printf("%d %d\n", seen, data[1]);
}
)");
  project.sh(
      "davit-cc '-DNAME=\"abc\"' refill.c -o literal; davit-cc -DNAME=letters refill.c -o array");
  project.check_offloads("literal", "97 7\n", 0);
  // The kernel might have written through this pointer.
  CHECK(project.attempt("./array").out == "97 7\n");
  check_warns(project, "./array", "If a host thread made the change");
}

TEST_CASE("OpenMP in a callee without twins is right, or stops the job") {
  const Project project;
  project.write("callee.c", R"(#include <omp.h>
int who(void) { return omp_get_thread_num() + 10 * omp_get_num_threads(); }
void shared(int *counts) {
#pragma omp for
  for (int i = 0; i < 8; ++i) ++counts[i];
}
void dynamic(int *counts) {
#pragma omp for schedule(dynamic) nowait
  for (int i = 0; i < 8; ++i) ++counts[i];
}
void own_team(int *counts) {
#pragma omp parallel num_threads(2)
  shared(counts);
}
)");
  project.write("main.c", R"(#include <stdio.h>
int who(void);
void shared(int *), dynamic(int *), own_team(int *);
int main(int argc, char **argv) {
  int counts[8] = {0}, sum = 0;
  const char mistake = argc > 1 ? argv[1][0] : 0;
#pragma omp target
  dynamic(counts);
#pragma omp target parallel num_threads(3) reduction(+ : sum)
  {
    sum += who();
    if (mistake == 's') shared(counts);
    if (mistake == 'd') dynamic(counts);
#pragma omp single
    own_team(counts);
  }
  shared(counts);
  printf("%d %d %d\n", sum, counts[0], counts[7]);
})");
  const std::string compiler = GENERATE("gcc", DAVIT_CLANG);
  INFO(compiler);
  project.sh(compiler + " -O1 -fopenmp -c callee.c; davit-cc main.c callee.o");
  project.check_offloads("a.out", "93 3 3\n", 0);
  for (const std::string mistake : {"static", "dynamic"})
    check_stops(project, "DAVIT_BACKEND=pmca ./a.out " + mistake, "main.c:1");
  check_stops(project, "DAVIT_BACKEND=pmca ./a.out static", "compile its file with davit-cc");
}

TEST_CASE("a job of one thread may take locks without twins, though a host team launched it") {
  const Project project;
  project.write("callee.c", R"(#include <omp.h>
void count(int *total, omp_lock_t *lock) {
#pragma omp critical
  ++total[0];
  omp_set_lock(lock);
  ++total[1];
  omp_unset_lock(lock);
}
void share(int *total) {
#pragma omp for schedule(dynamic) nowait
  for (int i = 0; i < 2; ++i) ++total[i];
}
)");
  project.write("main.c", R"(#include <omp.h>
#include <stdio.h>
#pragma omp requires unified_shared_memory
void count(int *, omp_lock_t *), share(int *);
int main(int argc, char **argv) {
  int total[2] = {0};
  omp_lock_t lock;
  omp_init_lock(&lock);
#pragma omp parallel num_threads(3)
#pragma omp target map(total, lock)
  argc > 1 ? share(total) : count(total, &lock);
  printf("%d %d\n", total[0], total[1]);
}
)");
  project.sh("davit-cc -c main.c");
  for (const std::string compiler : {"gcc", DAVIT_CLANG}) {
    INFO(compiler);
    project.sh(compiler + " -fopenmp -c callee.c; davit-cc main.o callee.o");
    project.check_offloads("a.out", "3 3\n", 0);
    check_stops(project, "DAVIT_BACKEND=pmca ./a.out share", "the team of the host thread");
  }
}

TEST_CASE("an object may be mapped whose virtual functions are in another file") {
  const Project project;
  project.write("shape.hpp", "struct Shape { virtual ~Shape(); virtual int area(); int side; };\n");
  project.write("shape.cpp", "#include \"shape.hpp\"\nShape::~Shape() {}\n"
                             "int Shape::area() { return side * side; }\n");
  project.write("main.cpp", R"(#include "shape.hpp"
extern "C" int printf(const char *, ...);
int main() {
  Shape shape, *pointer = &shape;
  shape.side = 6;
  int sum = 0;
#pragma omp target map(shape, sum)
  sum = pointer->area() + shape.side;
  printf("%d\n", sum);
})");
  project.sh(std::string("davit-c++ -w main.cpp shape.cpp ") + GENERATE("-O0", "-O2"));
  project.check_offloads("a.out", "42\n", 0);
}
