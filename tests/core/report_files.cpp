// Where the report goes, and what becomes of the file that was there.
#include "tests/core/fixture.hpp"
#include "tests/support/process.hpp"

#include <davit/abi.h>

#include <filesystem>

using namespace davit::test;
namespace fs = std::filesystem;

namespace {

Result probe(const std::string &scenario, const std::string &report) {
  return run({built("tests/core-probe"), scenario},
             {.environment = {{"DAVIT_BACKEND", "host"}, {"DAVIT_REPORT", report}}});
}

long files_in(const Scratch &scratch) {
  return std::distance(fs::directory_iterator(scratch.path()), {});
}

} // namespace

TEST_CASE("a report that could not be written is refused at the start") {
  Scratch scratch;
  auto refused = [](const std::string &path, const char *words) {
    check_refusal(start({.report = path}), DAVIT_ERROR_CONFIG, words);
  };
  fs::create_symlink("loop.json", scratch / "loop.json");
  fs::create_symlink("absent/real.json", scratch / "dangling.json");
  refused(scratch / "absent/report.json", "absent/report.json: No such file");
  refused(scratch.path(), "Is a directory");
  refused(scratch.write("file", "") + "/report.json", "Not a directory");
  refused(scratch / std::string(300, 'r'), "File name too long");
  refused(scratch / "loop.json", "Too many levels");
  refused(scratch / "dangling.json", "absent/real.json: No such file");
  CHECK(files_in(scratch) == 3);

  REQUIRE_OK(start({.report = "/dev/full"}));
  check_refusal(davit_shutdown(), DAVIT_ERROR_SYSTEM, "No space left");
}

TEST_CASE("a report replaces what a link points to, and only once it is complete") {
  Scratch scratch;
  std::string real = scratch.write("real.json", "old");
  fs::permissions(real, fs::perms::owner_read | fs::perms::owner_write);
  fs::create_symlink(real, scratch / "link.json");
  {
    Run run({.report = scratch / "link.json"});
    CHECK(read_file(real) == "old");
  }
  CHECK(Report(read_file(real)).integer("/schema") == 1);
  CHECK(fs::status(real).permissions() == (fs::perms::owner_read | fs::perms::owner_write));
}

TEST_CASE("a link to a report that does not exist yet stays a link") {
  Scratch scratch;
  fs::create_symlink("real.json", scratch / "link.json");
  CHECK(probe("one-launch", scratch / "link.json").ok());
  CHECK(fs::is_symlink(scratch / "link.json"));
  CHECK(Report(read_file(scratch / "real.json")).integer("/totals/jobs") == 1);
}

TEST_CASE("a write that fails halfway leaves the old report, and says so") {
  Scratch scratch;
  std::string path = scratch.write("r.json", "old");
  Result result = probe("run-out-of-space", path);
  INFO(result);
  CHECK(contains(result.err, "r.json: File too large"));
  CHECK(read_file(path) == "old");
  CHECK(files_in(scratch) == 1);
}

TEST_CASE("processes that run at once each keep a report") {
  Scratch scratch;
  CHECK(probe("start-six-programs", scratch / "r.json").ok());
  CHECK(files_in(scratch) == 6);
  for (const auto &file : fs::directory_iterator(scratch.path()))
    CHECK(Report(read_file(file.path())).integer("/totals/jobs") == 1);
}

TEST_CASE("odd names stay text in the report") {
  static const std::pair<const char *, const char *> names[] = {
      {"\"}],\\n\\", nullptr},
      {"line\nbreak\t\x01\x7F", nullptr},
      {"</script>{0}%s%n", nullptr},
      {"a.b/c~1 \u00E9\U0001F680", nullptr},
      {"latin \xE9!", "latin \uFFFD!"}};
  const auto [name, replaced] = GENERATE(from_range(std::begin(names), std::end(names)));
  Scratch scratch;
  {
    Run run({.report = scratch / "r.json"});
    davit_kernel kernel{.name = name, .native = [](void *) {}};
    davit_rt_launch(&kernel, nullptr);
  }
  CHECK(Report(read_file(scratch / "r.json")).text("/kernels/0/name") ==
        (replaced ? replaced : name));
}
