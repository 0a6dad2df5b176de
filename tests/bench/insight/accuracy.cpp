#include "tests/bench/insight/accuracy.hpp"

#include "tests/support/process.hpp"

#include <cmath>
#include <fmt/format.h>
#include <stdexcept>

namespace {

using namespace davit::test;
using Words = std::vector<std::string>;

Report simulate(Words command, const std::string &handler, const std::string &set) {
  command[0] = built("examples/" + command[0]);
  const std::string profile = handler == "thread" ? "paper-2017" : "";
  // The environment's size moves the stack, so settings are padded to one length.
  const std::string all = fmt::format("{:200}", "miss.handler=" + handler + "," + set);
  const Result result = run(command, {.environment = {{"DAVIT_BACKEND", "pmca"},
                                                      {"DAVIT_FALLBACK", "never"},
                                                      {"DAVIT_CONFIG", profile},
                                                      {"DAVIT_SET", all}},
                                      .report = true,
                                      .fixed_addresses = true,
                                      .empty_environment = true});
  if (!result.ok())
    throw std::runtime_error(command[0] + " failed: " + result.err);
  return result.report();
}

// The curve's error at each of its sizes, as a share of the real misses.
std::map<uint64_t, double> errors_of(const Words &command, const std::string &handler) {
  const Report predicted = simulate(command, handler, "report.miss_curve=true");
  std::map<uint64_t, double> errors;
  for (size_t index = 0; index < predicted.size("/totals/miss_curve"); ++index) {
    const std::string point = fmt::format("/totals/miss_curve/{}/", index);
    const uint64_t slices = predicted.integer(point + "slices");
    const Report real = simulate(
        command, handler,
        fmt::format("rab.slices={},rab.replacement=lru,prefetch.dma=false,prefetch.compiler=false",
                    slices));
    errors[slices] = predicted.real(point + "misses") / real.real("/totals/misses") - 1;
  }
  return errors;
}

} // namespace

void print_curve_accuracy() {
  const Words commands[] = {{"btree", "--queries", "3000"},
                            {"chase", "--vertices", "5000"},
                            {"faces", "--side", "48"},
                            {"forest", "--samples", "300"},
                            {"hash-join", "--probe-rows", "8192"},
                            {"hough", "--side", "40"},
                            {"memcopy", "--kib", "256", "--iterations", "4"},
                            {"pagerank", "--vertices", "5000", "--iterations", "2"},
                            {"pagerank-2017", "--iterations", "2"},
                            {"spmv", "--rows", "8192"}};
  fmt::print(
      "\nThe miss curve's worst error against simulated LRU runs, and the slices at which it "
      "lies\n{:40}{:>16}{:>16}{:>16}\n",
      "program", "self", "thread", "host");
  unsigned points = 0, close = 0;
  double sum = 0;
  for (const Words &command : commands) {
    fmt::print("{:40}", fmt::to_string(fmt::join(command, " ")));
    for (const char *handler : {"self", "thread", "host"}) {
      std::pair<uint64_t, double> worst;
      for (const auto &[slices, error] : errors_of(command, handler)) {
        ++points;
        close += std::abs(error) <= 0.1;
        sum += std::abs(error);
        if (worst.first == 0 || std::abs(error) > std::abs(worst.second))
          worst = {slices, error};
      }
      fmt::print("{:+9.1f}% ({:3})", 100 * worst.second, worst.first);
    }
    fmt::print("\n");
  }
  fmt::print("{} of {} points are within the target of 10%, and the mean error is {:.1f}%\n", close,
             points, 100 * sum / points);
}
