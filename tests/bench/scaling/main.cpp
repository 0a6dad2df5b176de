// Whether each example's time and memory grow faster than its work. See docs/examples.md.
#include "tests/bench/scaling/examples.hpp"

#include <fmt/core.h>
#include <getopt.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <filesystem>
#include <stdexcept>

namespace davit::scaling {
namespace {

constexpr const char *usage = R"(usage: scaling [--from N] [--report] [EXAMPLE]...
Runs each example, or the named ones, at its usual size and at ten times that.
  --from N  start at N times the usual size, where start-up matters less
  --report  time the runs with DAVIT_REPORT set
)";

struct Choices {
  size_t from = 1;
  bool report = false;
  std::vector<std::string> names;
};

struct Figures {
  double work, seconds, bytes, accesses, misses;
};

Figures measure(const Example &example, size_t times, bool with_report, bool ideal = false) {
  const test::Scratch scratch;
  Problem problem = example.at(times, scratch);
  problem.arguments.insert(problem.arguments.begin(), test::built("examples/") + example.name);
  std::string settings = example.settings;
  if (ideal)
    settings += settings.empty() ? "rab.ideal=true" : ",rab.ideal=true";
  const auto run = [&](bool report) {
    // OpenBLAS's threads spin as they start, which would hide growth behind a fixed cost.
    test::Result result =
        test::run(problem.arguments, {.environment = {{"DAVIT_BACKEND", example.backend},
                                                      {"DAVIT_FALLBACK", "never"},
                                                      {"DAVIT_SET", settings},
                                                      {"OPENBLAS_NUM_THREADS", "1"}},
                                      .seconds = 1800,
                                      .report = report,
                                      .fixed_addresses = true});
    if (!result.ok())
      throw std::runtime_error(fmt::format("{} at {} times its size {}: {}", example.name, times,
                                           result.timed_out ? "ran too long" : "failed",
                                           result.err));
    return result;
  };

  const test::Report report = run(true).report();
  const auto total = [&](const std::string &name) {
    return double(report.integer("/totals/" + name));
  };
  Figures figures{problem.work * (problem.work_is_per_job ? total("jobs") : 1), 0, 0,
                  total("accesses"), total("misses")};
  // Other load only ever adds CPU time. Long runs average it out, and are not repeated.
  double spent = 0;
  for (int round = 0; round < 5 && spent < 2; ++round) {
    const test::Result result = run(with_report);
    spent += result.cpu_seconds;
    figures.seconds = round ? std::min(figures.seconds, result.cpu_seconds) : result.cpu_seconds;
    figures.bytes = std::max(figures.bytes, double(result.peak_bytes));
  }
  return figures;
}

std::string ratio(double large, double small) {
  return small > 0 ? fmt::format("{:.1f}", large / small) : "-";
}

void compare(const Example &example, const Choices &choices) {
  const Figures small = measure(example, choices.from, choices.report);
  const Figures large = measure(example, 10 * choices.from, choices.report);
  const double work = large.work / small.work;
  std::string verdict;
  if (large.bytes / small.bytes > work)
    verdict = " MEMORY";
  if (large.seconds / small.seconds > work) {
    verdict += " TIME";
    // With a RAB that never misses, what is left is not the handling of misses.
    if (std::strcmp(example.backend, "pmca") == 0)
      verdict +=
          fmt::format(" ({} with rab.ideal)",
                      ratio(measure(example, 10 * choices.from, choices.report, true).seconds,
                            measure(example, choices.from, choices.report, true).seconds));
  }
  fmt::print("{:14}{:6}{:22}{:>6.1f}{:>7}{:>7}{:>9}{:>8}{:>8.3f}{:>7.1f} {}\n", example.name,
             example.backend, example.unit, work, ratio(large.seconds, small.seconds),
             ratio(large.bytes, small.bytes), ratio(large.accesses, small.accesses),
             ratio(large.misses, small.misses), large.seconds, large.bytes / (1 << 20), verdict);
}

bool is_known(const std::string &name) {
  return std::ranges::any_of(examples(), [&](const Example &each) { return name == each.name; });
}

// Returns whether every program in build/examples has a size.
bool covers_all() {
  bool all = true;
  for (const auto &entry : std::filesystem::directory_iterator(test::built("examples")))
    if (const std::filesystem::path name = entry.path().filename();
        entry.is_regular_file() && !name.has_extension() && !is_known(name)) {
      fmt::print(stderr, "davit: scaling: {} has no size; add it to {}\n", name.string(),
                 "tests/bench/scaling/examples.cpp");
      all = false;
    }
  return all;
}

// Throws std::invalid_argument. Returns false if help was asked for.
bool read_choices(int argc, char **argv, Choices &choices) {
  const option known[] = {{"from", required_argument, nullptr, 'f'},
                          {"report", no_argument, nullptr, 'r'},
                          {"help", no_argument, nullptr, 'h'},
                          {}};
  for (int letter = 0; (letter = getopt_long(argc, argv, ":h", known, nullptr)) != -1;)
    if (letter == 'f') {
      const char *end = optarg + std::strlen(optarg);
      const auto [stop, error] = std::from_chars(optarg, end, choices.from);
      if (error != std::errc() || stop != end || choices.from < 1 || choices.from > 1000)
        throw std::invalid_argument(
            fmt::format("--from takes a whole number from 1 to 1000, not '{}'", optarg));
    } else if (letter == 'r') {
      choices.report = true;
    } else if (letter == 'h') {
      return false;
    } else {
      throw std::invalid_argument(fmt::format(
          "'{}' {}", argv[optind - 1], letter == ':' ? "needs a value" : "is not an option"));
    }
  choices.names.assign(argv + optind, argv + argc);
  for (const std::string &name : choices.names)
    if (!is_known(name))
      throw std::invalid_argument(fmt::format("'{}' is no program in build/examples", name));
  return true;
}

int run(const Choices &choices) {
  fmt::print("Each example at {} times its usual size, over the same at {}. Accesses and misses "
             "are simulated.\nCPU seconds and peak MiB are the larger run's. TIME or MEMORY marks "
             "what grew faster than the work.\n",
             10 * choices.from, choices.from);
  fmt::print("{:14}{:6}{:22}{:>6}{:>7}{:>7}{:>9}{:>8}{:>8}{:>7}\n", "", "on", "work is", "work",
             "time", "memory", "accesses", "misses", "seconds", "MiB");
  bool complete = !choices.names.empty() || covers_all();
  for (const Example &example : examples())
    try {
      if (choices.names.empty() || std::ranges::count(choices.names, example.name) != 0)
        compare(example, choices);
    } catch (const std::runtime_error &error) {
      fmt::print(stderr, "davit: scaling: {}\n", error.what());
      complete = false;
    }
  return complete ? 0 : 1;
}

} // namespace
} // namespace davit::scaling

int main(int argc, char **argv) {
  using namespace davit::scaling;
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  try {
    Choices choices;
    return read_choices(argc, argv, choices) ? run(choices) : std::fputs(usage, stdout) < 0;
  } catch (const std::invalid_argument &error) {
    fmt::print(stderr, "davit: scaling: {}\n{}", error.what(), usage);
    return 2;
  } catch (const std::exception &error) {
    fmt::print(stderr, "davit: scaling: {}\n", error.what());
    return 1;
  }
}
