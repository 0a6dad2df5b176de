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
