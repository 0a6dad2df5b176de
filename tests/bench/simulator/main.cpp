// How fast the PMCA simulator is, beside native code and Cachegrind, and how much memory it takes.
#include "tests/support/process.hpp"

#include <fmt/format.h>
#include <sstream>
#include <stdexcept>

using namespace davit::test;

namespace {

struct Timing {
  double seconds;
  std::string checksum;
  Result result;
};

Timing measure(const std::string &kernel, int rounds, const std::string &backend,
               const std::string &settings = "", std::vector<std::string> command = {}) {
  command.insert(command.end(),
                 {built("bench/parts/simulator-kernels"), kernel, std::to_string(rounds)});
  Timing timing{.result = run(command, {.environment = {{"DAVIT_BACKEND", backend},
                                                        {"DAVIT_FALLBACK", "never"},
                                                        {"DAVIT_SET", settings}},
                                        .report = backend == "pmca"})};
  if (!timing.result.ok())
    throw std::runtime_error(command.front() + " failed: " + timing.result.err);
  std::istringstream(timing.result.out) >> timing.seconds >> timing.checksum;
  return timing;
}

void matrix_product() {
  const Timing native = measure("native", 9, "host");
  fmt::print("384x384 float matrix product: wall time, best of several rounds\n");
  const auto row = [&](const char *name, const Timing &timing) {
    if (timing.checksum != native.checksum)
      throw std::runtime_error(std::string(name) + " gave another result");
    fmt::print("  {:<44}{:>9.1f} ms{:>8.2f}x native\n", name, timing.seconds * 1e3,
               timing.seconds / native.seconds);
    return timing.seconds;
  };
  row("native scalar code, one thread", native);
  const double one = row("simulated: 1 cluster of 8 PEs", measure("offloaded", 5, "pmca"));
  row("the same with guard.per_page=false",
      measure("offloaded", 5, "pmca", "guard.per_page=false"));
  // With 32 slices in all, 64 PEs would displace each other's pages, and so do far more work.
  const double eight = row("simulated: 8 clusters, 32 slices for each",
                           measure("offloaded", 5, "pmca", "pmca.clusters=8,rab.slices=256"));
  row("native code under Cachegrind",
      measure("native", 1, "host", "",
              {"valgrind", "--tool=cachegrind", "--cachegrind-out-file=/dev/null"}));
  fmt::print("  8 clusters take {:.2f}x the time of one\n", eight / one);
}

void misses() {
  constexpr int rounds = 3;
  fmt::print("Scattered reads: simulated misses for each second of wall time\n");
  for (const std::string handler : {"self", "thread", "host"}) {
    const Timing timing = measure("misses", rounds, "pmca", "miss.handler=" + handler);
    const double count = double(timing.result.report().integer("/totals/misses")) / rounds;
    fmt::print("  miss.handler={:<31}{:>9.2f} million\n", handler, count / timing.seconds / 1e6);
  }
}

void memory() {
  const double extra = double(measure("gigabyte", 1, "pmca").result.peak_bytes) -
                       double(measure("gigabyte", 1, "host").result.peak_bytes);
  fmt::print("Touching every page of 1 GiB: peak memory beyond the same run on `host`\n"
             "  {:.1f} MiB, {:.2f}% of the data\n",
             extra / (1 << 20), 100 * extra / (1 << 30));
}

} // namespace

int main() {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  try {
    matrix_product();
    misses();
    memory();
  } catch (const std::exception &error) {
    fmt::print(stderr, "davit: {}\n", error.what());
    return 1;
  }
}
