// What Davit adds to stock LLVM: the wall time of a target region, and the CPU time of compiling.
#include "tests/support/process.hpp"

#include <algorithm>
#include <cstdio>
#include <functional>
#include <stdexcept>

using namespace davit::test;

namespace {

using Words = std::vector<std::string>;

// Prints the microseconds of one region, in the fastest of its batches.
constexpr const char *regions = R"(#include <omp.h>
#include <stdio.h>
int main(int argc, char **argv) {
  double best = 1e9;
  long a = 0, b = 0;
  for (int batch = 0; batch < 40; ++batch) {
    const double start = omp_get_wtime();
    for (int i = 0; i < 2000; ++i)
      if (argc == 1) {
#pragma omp target
        {}
      } else {
#pragma omp target map(to : a) map(tofrom : b)
        b += a;
      }
    const double each = (omp_get_wtime() - start) / 2000 * 1e6;
    best = each < best ? each : best;
  }
  printf("%f\n", best);
})";

Words operator+(Words words, const Words &more) {
  words.insert(words.end(), more.begin(), more.end());
  return words;
}

Result must(const Words &command, const Options &options = {}) {
  Result result = run(command, options);
  if (!result.ok())
    throw std::runtime_error(command[0] + " failed: " + result.err);
  return result;
}

// The least of three of each, taken in turns so that a slow spell hits all alike.
std::vector<double> least(const std::vector<std::function<double()>> &measures) {
  std::vector<double> best(measures.size(), 1e9);
  for (int round = 0; round < 3; ++round)
    for (size_t i = 0; i < measures.size(); ++i)
      best[i] = std::min(best[i], measures[i]());
  return best;
}

const Words stock{DAVIT_LLVM_ROOT "/bin/clang", "-fopenmp", "-fopenmp-targets=" DAVIT_HOST_TRIPLE};

void time_regions(const Scratch &folder) {
  const auto source = folder.write("regions.c", regions);
  const std::string rpath = "-Wl,-rpath," DAVIT_LLVM_ROOT "/lib";
  must(stock + Words{"-O2", source, rpath, "-o", folder / "stock"});
  must({built("bin/davit-cc"), "-O2", source, "-o", folder / "davit"});
  std::printf("%-36s %10s %18s %18s\n", "target region, wall time", "stock LLVM", "host",
              "pmca (simulator)");
  for (const Words &arguments : {Words{}, Words{"maps"}}) {
    const auto on = [&](const char *program, const char *backend) {
      return [&, program, backend] {
        const Options options{
            .environment = {{"DAVIT_BACKEND", backend}, {"DAVIT_FALLBACK", "never"}}};
        return std::stod(must(Words{folder / program} + arguments, options).out);
      };
    };
    const auto us = least({on("stock", "host"), on("davit", "host"), on("davit", "pmca")});
    std::printf("%-36s %7.2f us %7.2f us %6.2fx %7.2f us %6.2fx\n",
                arguments.empty() ? "empty (goal on pmca: 3x)" : "with two maps", us[0], us[1],
                us[1] / us[0], us[2], us[2] / us[0]);
  }
}

void time_compiling(const Scratch &folder) {
  std::printf("\n%-36s %10s %18s %18s\n", "compiling at -O2, CPU time", "stock",
              "twins (goal 2.5x)", "none (goal 1.2x)");
  for (const std::string file : {"examples/pagerank/rank.cpp", "examples/pagerank/edge_list.cpp"}) {
    const auto with = [&](const Words &compiler) {
      return [&, compiler] {
        return must(compiler +
                        Words{"-std=c++20", "-O2", "-I.", "-c", file, "-o", folder / "file.o"},
                    {.directory = DAVIT_SOURCE_DIR})
            .cpu_seconds;
      };
    };
    const Words davit{built("bin/davit-c++")};
    const auto seconds = least({with(stock), with(davit), with(davit + Words{"--davit-no-twins"})});
    std::printf("%-36s %8.2f s %8.2f s %6.2fx %8.2f s %6.2fx\n", file.c_str(), seconds[0],
                seconds[1], seconds[1] / seconds[0], seconds[2], seconds[2] / seconds[0]);
  }
}

} // namespace

int main() try {
  const Scratch folder;
  time_regions(folder);
  time_compiling(folder);
} catch (const std::exception &error) {
  std::fprintf(stderr, "davit: %s\n", error.what());
  return 1;
}
