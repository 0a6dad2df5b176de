// Choosing a back end, settings, the report and the davit command.
#include "tests/core/fixture.hpp"
#include "tests/support/process.hpp"

#include <davit/abi.h>

#include <filesystem>

using namespace davit;
using namespace davit::test;

namespace {

const std::string variants = MOCK_FOLDER "/variants/";

template <class Body> Report report_of(Setup setup, Body body) {
  Scratch scratch;
  setup.report = scratch / "report.json";
  {
    Run run(setup);
    body();
  }
  CHECK(std::distance(std::filesystem::directory_iterator(scratch.path()), {}) == 1);
  return Report(read_file(setup.report));
}

std::string value_of(const std::string &key, const std::string &set, const std::string &file = "") {
  Scratch scratch;
  Setup setup{.backend = "mock", .set = set, .config = scratch.write("my.toml", file)};
  return report_of(setup, [] {}).dump("/config/" + key);
}

std::string selected(const Setup &setup) {
  Run run(setup);
  return davit_backend_name();
}

Result command(std::vector<std::string> words, std::map<std::string, std::string> variables = {}) {
  words.insert(words.begin(), built("bin/davit"));
  variables["DAVIT_BACKEND_PATH"] = MOCK_FOLDER;
  return run(words, {.environment = variables});
}

} // namespace

TEST_CASE("the first available back end of a list is selected") {
  CHECK(selected({" Mock , host"}) == "mock");
  CHECK(selected({"host,mock"}) == "host");
  CHECK(selected({"mock,host", "mock.open=absent", "never"}) == "host");
  CHECK(selected({MOCK_FOLDER "/davit-mock.so"}) == "mock");
  check_refusal(start({"mock,host", "mock.open=broken"}), DAVIT_ERROR_SYSTEM, "broken");
  check_refusal(start({"host,mokc"}), DAVIT_ERROR_NOT_FOUND,
                "unknown back end 'mokc'. Did you mean 'mock'? Valid back ends: auto, host, mock");
  CHECK(!contains(davit_last_error(), "DAVIT_BACKEND"));
  setenv("DAVIT_BACKEND", "mokc", 1);
  check_refusal(start({nullptr}), DAVIT_ERROR_NOT_FOUND, "DAVIT_BACKEND: unknown back end");
  unsetenv("DAVIT_BACKEND");
  check_refusal(start({.fallback = "no"}), DAVIT_ERROR_CONFIG, "Valid values: allow, never");
}

TEST_CASE("auto takes hardware that is there, and never a simulator") {
  auto automatic = [](const std::string &folder, const char *set) {
    auto result = run({built("bin/davit"), "info", "--json"},
                      {.environment = {{"DAVIT_BACKEND_PATH", folder}, {"DAVIT_SET", set}}});
    return Report(result.out).text("/selected");
  };
  CHECK(automatic(MOCK_FOLDER, "") != "mock");
  CHECK(automatic(variants, "") == "mock");
  CHECK(automatic(variants, "mock.open=absent") != "mock");
}

TEST_CASE("when no listed back end is available, every job is a fallback, or the start fails") {
  check_refusal(start({"mock", "mock.open=absent", "never"}), DAVIT_ERROR_UNAVAILABLE, "is absent");
  Report report = report_of({"mock", "mock.open=absent"}, [] { define_add()(1, 2); });
  CHECK(report.text("/requested") == "mock");
  CHECK(report.text("/backend") == "host");
  CHECK(report.integer("/totals/fallbacks") == 1);
  CHECK(report.text("/jobs/0/reason") == "mock is unavailable: the mock is absent.");
}

TEST_CASE("a module for another ABI, or a library that is no module, is refused") {
  check_refusal(start({(variants + "davit-future.so").c_str()}), DAVIT_ERROR_CONFIG, "ABI 99");
  check_refusal(start({built("lib/libdavit.so").c_str()}), DAVIT_ERROR_CONFIG, "not a back end");
}

TEST_CASE("options are refused once the runtime has started") {
  Run run;
  check_refusal(start({"mock"}), DAVIT_ERROR_INVALID, "has started");
  REQUIRE_OK(davit_init(nullptr));
}

TEST_CASE("entry stubs bypass the runtime only on the host with no report") {
  auto direct = [](const Setup &setup) {
    Run run(setup);
    return davit_rt_direct != 0;
  };
  CHECK(direct({}));
  CHECK_FALSE(davit_rt_direct);
  CHECK_FALSE(direct({"mock"}));
  CHECK_FALSE(direct({.report = "/dev/null"}));
}

TEST_CASE("values are read as people type them") {
  CHECK(value_of("mock.slots", "") == "64");
  CHECK(value_of("mock.slots", " Mock.Slots = 16 ,") == "16");
  CHECK(value_of("mock.slots", "mock.slots=1,mock.slots=0x10") == "16");
  CHECK(value_of("mock.slots", "mock.slots=1e3") == "1000");
  for (std::string size : {"256KiB", "256 kb", "256K", "0.25MiB", "262_144", "262144B", "0x40000"})
    CHECK(value_of("mock.size", "mock.size=" + size) == "262144");
  CHECK(value_of("mock.size", "mock.size=0x1b") == "27");
  CHECK(value_of("mock.ratio", "mock.ratio=.25") == "0.25");
  CHECK(value_of("mock.is_on", "mock.is-on=Yes") == "true");
  CHECK(value_of("mock.mode", "mock.mode='THREAD'") == "\"thread\"");
  CHECK(value_of("mock.label", "mock.label=\"a, B\",mock.slots=2") == "\"a, B\"");
}

TEST_CASE("a file is read as editors save it, and DAVIT_SET overrides it") {
  std::string file = "\xEF\xBB\xBF# mine\r\n[Mock]\r\n\tSlots = 8\r\n\r\nsize = \"1 MiB\"";
  CHECK(value_of("mock.slots", "", file) == "8");
  CHECK(value_of("mock.size", "", file) == "1048576");
  CHECK(value_of("mock.slots", "mock.slots=9", file) == "9");
  CHECK(value_of("mock.ratio", "", "\"mock.ratio\" = 1") == "1.0");
}

TEST_CASE("an unknown key or value is refused with its place and the valid choices") {
  Scratch scratch;
  auto refused = [&](const std::string &set, const std::string &file, const char *words) {
    check_refusal(start({.set = set, .config = scratch.write("my.toml", file)}), DAVIT_ERROR_CONFIG,
                  words);
  };
  refused("mock.slot=1", "", "DAVIT_SET: unknown key 'mock.slot'. Did you mean 'mock.slots'?");
  refused("slots=1", "", "mock.slots");
  refused("mock.mode=fast", "", "'fast' is not a valid value for mock.mode. Give one of submit, ");
  for (const char *bad : {"0", "1000001", "1.5", "", "4k", "1 2", "nan", "99999999999999999999"})
    refused(std::string("mock.slots=") + bad, "", "an integer from 1 to 1000000");
  refused("mock.ratio=nan", "", "a number from 0 to 1");
  refused("mock.ratio=0,5", "", "'5' is not KEY=VALUE");
  refused("mock.size=9999999999T", "", "a size from");
  refused("", "[mock]\n\nmood = 1", "my.toml:3: unknown key 'mock.mood'");
  refused("", "\nmock.is_on = 2", "my.toml:2: '2' is not a valid value for mock.is_on");
  refused("", "mock.mode = poll", "my.toml:1: ");
  refused("", "mock.slots = [1]", "my.toml:1: mock.slots is a list");
  refused("", "mock.slots = 1\nmock.Slots = 2", "is also set at");
  refused("", std::string("\xFF\xFEm\0", 4), "my.toml:1: this is UTF-16");
  refused("mock.label=\"a,mock.slots=2", "", "a double quote is not closed");
  refused("", R"(mock.label = "a\u0000b")", "my.toml:1: 'a?b' is not a valid value");
  refused("", "\n#" + std::string(8192, '.'), "my.toml:2: the line is longer than 8192 bytes");
  refused("", std::string(201, 'a') + "=1", "is longer than 200 bytes");
  refused("", std::string((1 << 20) + 1, '\n'), "my.toml: the file is larger than 1 MiB");
  check_refusal(start({.config = "/dev/zero"}), DAVIT_ERROR_CONFIG, "no text at all");
  check_refusal(start({.config = "paper2017"}), DAVIT_ERROR_CONFIG, "Did you mean 'paper-2017'?");
  check_refusal(start({.config = scratch.path()}), DAVIT_ERROR_CONFIG, "is a folder");
}

TEST_CASE("a key of a back end that is not in use is valid, and has no effect") {
  Report report = report_of({"host", "mock.slots=2"}, [] {});
  CHECK_FALSE(report.has("/config/mock.slots"));
  CHECK_FALSE(report.boolean("/simulated"));
}

TEST_CASE("the report sums each kernel's costs, and says where its jobs ran") {
  Report report = report_of({"mock"}, [] {
    for (int i = 0; i < 1200; ++i)
      define_add()(i, i);
    Function<void()>("local", "void()", [] {})();
  });
  CHECK(report.integer("/schema") == 1);
  CHECK(report.text("/backend") == "mock");
  CHECK(report.boolean("/simulated"));
  CHECK(report.dump("/totals") ==
        Report(R"({"jobs": 1201, "fallbacks": 1, "failures": 0, "cycles": 120000,
                   "accesses": 12000, "misses": 1200, "dma": {"bursts": 2400, "bytes": 76800},
                   "counters": {"jobs": 8400}, "time_ns": 0})")
            .dump());
  CHECK(report.text("/kernels/0/name") == "add");
  CHECK(report.integer("/kernels/0/dma/bytes") == 76800);
  CHECK(report.integer("/kernels/0/placements/0/jobs") == 1200);
  CHECK(report.text("/kernels/1/placements/0/backend") == "host");
  CHECK(contains(report.text("/kernels/1/placements/0/reason"), "no device implementation"));
  CHECK(report.size("/jobs") == 1000);
  CHECK(report.integer("/jobs_omitted") == 201);
  CHECK(report.text("/backends/mock/units/0/name") == "first");
  CHECK(report.integer("/backends/mock/doorbells") == 1200);
}

TEST_CASE("the sample file of version 0.1 still gives the same values") {
  Result result =
      command({"config", "--json", "--config", DAVIT_SOURCE_DIR "/tests/core/sample.toml"});
  INFO(result.err);
  Report read(result.out);
  const std::pair<std::string, std::string> expected[] = {{"pmca/miss.handler", "\"host\""},
                                                          {"pmca/vm.format", "\"sv39\""},
                                                          {"pmca/dram.latency", "100"},
                                                          {"pmca/dram.bandwidth", "4.25"},
                                                          {"pmca/pmca.pes", "4"},
                                                          {"pmca/pmca.l1", "131072"},
                                                          {"pmca/pmca.l2", "524288"},
                                                          {"pmca/pmca.stack", "1048576"},
                                                          {"pmca/pmca.soft_float", "false"},
                                                          {"pmca/rab.slices", "16"},
                                                          {"pmca/rab.coherent", "true"},
                                                          {"pmca/rab.replacement", "\"lru\""},
                                                          {"smmu/smmu.model", "\"iopt\""},
                                                          {"smmu/smmu.port", "\"hp-nc\""},
                                                          {"host/workers.spin_us", "0"}};
  for (const auto &[key, value] : expected) {
    INFO(key);
    CHECK(read.dump("/backends/" + key + "/value") == value);
  }
}

TEST_CASE("davit config prints a file that sets the same values") {
  Scratch scratch;
  Result printed = command({"config", "mock", "--set", "mock.size=2M,mock.label=a\\b"});
  std::string file = scratch.write("printed.toml", printed.out);
  Report read(command({"config", "--json"}, {{"DAVIT_CONFIG", file}}).out);
  CHECK(read.integer("/backends/mock/mock.size/value") == 2 << 20);
  CHECK(read.text("/backends/mock/mock.label/value") == "a\\b");
  CHECK(contains(read.text("/backends/mock/mock.size/origin"), "printed.toml:"));
  CHECK(command({"config", "--config", scratch.write("all.toml", command({"config"}).out)}).ok());
}

TEST_CASE("davit info lists devices, and leaves the user's report alone") {
  Scratch scratch;
  std::string report = scratch.write("report.json", "kept");
  Result result = command({"info"}, {{"DAVIT_BACKEND", "mock"}, {"DAVIT_REPORT", report}});
  INFO(result);
  CHECK(contains(result.out, "* mock     fixed"));
  CHECK(contains(result.out, "runs add, fail"));
  CHECK(read_file(report) == "kept");
}

TEST_CASE("the davit command explains bad usage on standard error") {
  CHECK(command({"--version"}).out == std::string("davit ") + davit_version() + "\n");
  CHECK(contains(command({"config", "--help"}).out, "Examples:"));
  const std::tuple<std::vector<std::string>, int, const char *> cases[] = {
      {{"inof"}, 2, "davit: unknown command 'inof'. Did you mean 'info'?"},
      {{"info", "--jsno"}, 2, "See `davit info --help`"},
      {{}, 2, "Usage:"},
      {{"config", "gpu"}, 1, "davit: unknown back end 'gpu'"},
      {{"config", "--set", "mock.slots=0"}, 1, "davit: DAVIT_SET: '0' is not a valid value"}};
  for (const auto &[words, status, message] : cases) {
    Result result = command(words);
    INFO(result);
    CHECK(result.status == status);
    CHECK(result.out.empty());
    CHECK(contains(result.err, message));
  }
}
