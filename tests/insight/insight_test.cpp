// Lines, the miss curve, times, the kernel filter and the trace, as a user gets them.
#include "tests/support/catch.hpp"
#include "tests/support/process.hpp"

#include <algorithm>
#include <fmt/core.h>

namespace davit::test {
namespace {

using Words = std::vector<std::string>;

Result simulate(const Words &command, const std::string &set = "", const char *backend = "pmca",
                const std::string &trace = "", bool report = true) {
  // The environment's size moves the stack, so settings are padded to one length.
  return run(command,
             {.environment = {{"DAVIT_BACKEND", backend},
                              {"DAVIT_FALLBACK", "never"},
                              {"DAVIT_CONFIG", std::string(backend) == "pmca" ? "paper-2017" : ""},
                              {"DAVIT_SET", fmt::format("{:200}", set)},
                              {"DAVIT_TRACE", trace}},
              .report = report,
              .fixed_addresses = true});
}

Words kernels(Words names) {
  names.insert(names.begin(), {built("tests/insight-kernels"), "20"});
  return names;
}

Report report_of(const Words &command, const std::string &set = "", const char *backend = "pmca") {
  const Result result = simulate(command, set, backend);
  INFO(result);
  REQUIRE(result.ok());
  return result.report();
}

// The pointer to the first kernel's line that has this comment, found through the report's path.
std::string line_marked(const Report &report, const std::string &mark) {
  for (size_t index = 0; index < report.size("/kernels/0/lines"); ++index) {
    std::string line = fmt::format("/kernels/0/lines/{}", index);
    const std::string text = read_file(report.text(line + "/file"));
    const size_t place = text.find("// " + mark + "\n");
    if (place != std::string::npos &&
        uint64_t(std::count(text.data(), text.data() + place, '\n')) + 1 ==
            report.integer(line + "/line"))
      return line;
  }
  FAIL("no line is marked " << mark << " in " << report.dump("/kernels/0/lines"));
  return "";
}

uint64_t sum_of(const Report &report, const std::string &kernel, const std::string &member) {
  uint64_t sum = report.integer(kernel + "/other_lines/" + member);
  for (size_t index = 0; index < report.size(kernel + "/lines"); ++index)
    sum += report.integer(fmt::format("{}/lines/{}/{}", kernel, index, member));
  return sum;
}

const std::pair<const char *, const char *> designs[] = {
    {"pmca", "miss.handler=thread"},
    {"pmca", "miss.handler=self,report.lines=2"},
    {"pmca", "miss.handler=host,dma.stall=true"},
    {"pmca", "rab.ideal=true,pmca.clusters=2"},
    {"pmca", "rab.replacement=clock,rab.coherent=true"},
    {"smmu", "smmu.model=direct"}};

} // namespace

TEST_CASE("lines add up to the PEs' cycles, misses and native calls") {
  for (const auto &[backend, set] : designs) {
    const Report report =
        report_of(kernels({"scatter", "library", "stage", "team", "team"}), set, backend);
    REQUIRE(report.size("/kernels") == 4);
    for (const std::string kernel : {"/kernels/0", "/kernels/1", "/kernels/2", "/kernels/3"}) {
      INFO(set << kernel);
      CHECK(sum_of(report, kernel, "cycles") == report.integer(kernel + "/pe_cycles"));
      CHECK(sum_of(report, kernel, "misses") == report.integer(kernel + "/misses"));
      CHECK(sum_of(report, kernel, "native_calls") == report.integer(kernel + "/native_calls"));
    }
    if (report.has("/kernels/0/time/compute")) // one PE ran it
      CHECK(report.integer("/kernels/0/pe_cycles") == report.integer("/kernels/0/time/compute"));
  }
}

TEST_CASE("the line that misses comes first, and an inlined header names its caller") {
  const Report report = report_of(kernels({"scatter"}));
  const std::string guilty = line_marked(report, "guilty");
  CHECK(guilty == "/kernels/0/lines/0");
  CHECK(report.text(guilty + "/file").starts_with("/"));
  CHECK(report.integer(guilty + "/miss_kinds/first_touch") == 96);
  CHECK(report.integer(guilty + "/miss_kinds/capacity") == 96 * 19);
  CHECK(report.integer(line_marked(report, "indexed") + "/parts/memory") >= 96 * 20 * 100);
  CHECK(report.dump("/kernels/0/lines").find("stl_vector") == std::string::npos);
}

TEST_CASE("firmware and DMA are charged to the line that called them") {
  const Report copies = report_of(kernels({"library"}));
  const std::string much = line_marked(copies, "long copy");
  CHECK(copies.integer(much + "/misses") >= 2 * 96);
  CHECK(copies.integer(much + "/cycles") > copies.integer("/kernels/0/pe_cycles") / 2);
  CHECK(copies.integer(line_marked(copies, "short copy") + "/cycles") > 500);
  CHECK(copies.integer(line_marked(copies, "native") + "/native_calls") == 1);
  CHECK(copies.real("/kernels/0/unmodelled_share") ==
        Approx(100.0 / double(sum_of(copies, "/kernels/0", "parts/instructions"))));

  const Report staged = report_of(kernels({"stage"}));
  CHECK(staged.integer(line_marked(staged, "fetch") + "/miss_kinds/first_touch") == 96);
  CHECK(sum_of(staged, "/kernels/0", "parts/dma") == staged.integer("/kernels/0/waits/dma"));
}

TEST_CASE("a line that reads the scratchpad is not charged its neighbour's latency") {
  const Report report = report_of(kernels({"stage"}));
  CHECK(report.integer(line_marked(report, "scratchpad") + "/parts/memory") == 0);
  CHECK(double(report.integer(line_marked(report, "shared") + "/parts/memory")) ==
        Approx(96 * 512 * 110).epsilon(0.01));
}

TEST_CASE("watching every access changes no cycle") {
  if (!can_fix_addresses())
    return;
  for (const auto &[backend, set] : designs) {
    INFO(set);
    const Words command = kernels({"scatter", "library", "stage", "team"});
    CHECK(report_of(command, set, backend).integer("/totals/cycles") ==
          report_of(command, set + std::string(",report.miss_curve=true"), backend)
              .integer("/totals/cycles"));
  }
}

TEST_CASE("the miss curve of one run is within 10% of real LRU runs, from 32 slices") {
  const Words command = GENERATE(Words{built("examples/btree"), "--queries", "3000"},
                                 Words{built("examples/hash-join"), "--probe-rows", "8192"});
  const std::string set = "miss.handler=thread";
  const Report predicted = report_of(command, set + ",report.miss_curve=true");
  unsigned compared = 0;
  for (size_t index = 0; index < predicted.size("/totals/miss_curve"); ++index) {
    const std::string point = fmt::format("/totals/miss_curve/{}", index);
    const uint64_t slices = predicted.integer(point + "/slices");
    if (slices < 32 || slices > 128 || (slices & (slices - 1)) != 0)
      continue;
    INFO(command[0] << " " << set << " with " << slices);
    const Report real =
        report_of(command, fmt::format("{},rab.replacement=lru,rab.slices={}", set, slices));
    CHECK(double(predicted.integer(point + "/misses")) ==
          Approx(real.integer("/totals/misses")).epsilon(0.1));
    ++compared;
  }
  CHECK(compared == 3);
}

TEST_CASE("times are in nanoseconds on both simulators, beside the host's") {
  const Words command = kernels({"scatter"});
  const Report pmca = report_of(command, "pmca.clock=250");
  CHECK(pmca.integer("/totals/time_ns") == 4 * pmca.integer("/totals/cycles"));
  CHECK(pmca.integer("/kernels/0/time_ns") == pmca.integer("/totals/time_ns"));
  // One PE without a cache, which misses all the time, cannot beat the host.
  CHECK(pmca.integer("/totals/host_estimate_ns") < pmca.integer("/totals/time_ns"));
  CHECK(report_of(command, "host_cpu.clock=1").integer("/totals/host_estimate_ns") >
        pmca.integer("/totals/time_ns"));
  const Report smmu = report_of(command, "smmu.model=direct", "smmu");
  CHECK(smmu.integer("/totals/time_ns") == smmu.integer("/backends/smmu/elapsed_ns"));
  CHECK(smmu.integer("/kernels/0/time_ns") <= smmu.integer("/totals/time_ns"));
}

TEST_CASE("kernels that the filter leaves out run natively, and are not fallbacks") {
  const Words command = kernels({"scatter", "stage", "team"});
  const Result all = simulate(command);
  const std::string place =
      fmt::format("insight/kernels.cpp:{}", all.report().integer("/kernels/1/line"));
  for (const std::string &pattern : Words{"stage", "st*|nonesuch", place}) {
    const Result result = simulate(command, "run.kernels=" + pattern);
    INFO(result);
    const Report report = result.report();
    CHECK(result.out == all.out);
    CHECK(report.integer("/totals/fallbacks") == 0);
    CHECK(report.boolean("/kernels/0/placements/0/filtered"));
    CHECK(report.text("/kernels/1/placements/0/backend") == "pmca");
    CHECK(report.text("/kernels/2/placements/0/backend") == "host");
    CHECK(report.integer("/totals/cycles") == report.integer("/kernels/1/cycles"));
    CHECK((result.err.find("'nonesuch' matched no kernel") != std::string::npos) ==
          (pattern == "st*|nonesuch"));
  }
  CHECK(simulate(command, "run.kernels=|").err.find("has no pattern") != std::string::npos);
}

TEST_CASE("the trace shows jobs, PEs, misses, the handler and DMA, and no row overlaps itself") {
  const Scratch scratch;
  REQUIRE(simulate(kernels({"stage", "team"}), "", "pmca", scratch / "t.json", false).ok());
  const Report trace(read_file(scratch / "t.json"));
  const std::string text = trace.dump();
  for (const char *word :
       {"jobs (wall clock)", "pmca (simulated time)", "PE 6", "DMA 0", "\"miss\"", "\"sleep\"",
        "handle misses", "\"stage\"", "nothing was dropped"})
    CHECK(text.find(word) != std::string::npos);
  std::map<uint64_t, double> ends;
  unsigned overlaps = 0;
  for (size_t index = 0; index < trace.size("/traceEvents"); ++index) {
    const std::string event = fmt::format("/traceEvents/{}/", index);
    if (trace.text(event + "ph") != "X")
      continue;
    double &end = ends[trace.integer(event + "tid")];
    overlaps += trace.real(event + "ts") < end - 1e-4;
    end = trace.real(event + "ts") + trace.real(event + "dur");
  }
  CHECK(overlaps == 0);
}

TEST_CASE("a trace keeps to its limit, says what it dropped, and is written after a fault") {
  const Scratch scratch;
  const Result result =
      simulate(kernels({"scatter", "fault"}), "trace.limit=16KiB", "pmca", scratch / "t.json");
  CHECK(result.status == 1);
  CHECK(result.err.find("spans were dropped") != std::string::npos);
  const std::string text = read_file(scratch / "t.json");
  CHECK(text.size() <= 16384);
  CHECK(text.find("DAVIT_ERROR_FAULT") != std::string::npos);
  CHECK(Report(text).integer("/otherData/spans_dropped") > 1000);
  const Report report = result.report();
  CHECK(sum_of(report, "/kernels/1", "cycles") == report.integer("/kernels/1/pe_cycles"));
}

TEST_CASE("a trace that cannot be written is refused before any job") {
  const Scratch scratch;
  const Result result = simulate(kernels({"scatter"}), "", "pmca", scratch / "absent/t.json");
  CHECK(result.status == 1);
  CHECK(result.out.empty());
  CHECK(result.err.find("DAVIT_TRACE: cannot write") != std::string::npos);
}

} // namespace davit::test
