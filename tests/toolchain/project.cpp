#include "tests/toolchain/project.hpp"

#include "tests/support/catch.hpp"

namespace davit::test {

Project::Project(const std::string &prefix) : bin_(prefix + "/bin") {
  write("main.c", R"(#include <stdio.h>
long total(const long *values, int count);
int main(void) {
  static long values[1000] = {40, [999] = 2};
  printf("%ld\n", total(values, 1000));
}
)");
  write("total.c", R"(#include "element.h"
#pragma omp requires unified_shared_memory
long total(const long *values, int count) {
  long sum = 0;
#pragma omp target map(tofrom : sum)
  for (int i = 0; i < count; ++i)
    sum += element(values, i);
  return sum;
}
)");
  write("element.h", "long element(const long *values, int i);\n");
  write("element.c", "long element(const long *values, int i) { return values[i]; }\n");
}

Result Project::attempt(const std::string &script) const {
  return run({"sh", "-ec", "PATH=\"$0:$PATH\"\n" + script, bin_},
             {.directory = path(), .seconds = 600});
}

std::string Project::sh(const std::string &script) const {
  const auto result = attempt(script);
  INFO(script << "\n" << result);
  REQUIRE(result.ok());
  CHECK(result.err.empty());
  return result.out;
}

void Project::check_offloads(const std::string &program, const std::string &output,
                             std::uint64_t accesses) const {
  // With no report to write, a job on the host takes a shorter path.
  CHECK(run({*this / program}, {.directory = path(), .empty_environment = true}).out == output);
  for (const std::string backend : {"host", "pmca"}) {
    const auto result =
        run({*this / program},
            {.environment = {{"DAVIT_BACKEND", backend}, {"DAVIT_FALLBACK", "never"}},
             .directory = path(),
             .report = true,
             .empty_environment = true});
    INFO(program << " on " << backend << ": " << result);
    REQUIRE(result.ok());
    CHECK(result.out == output);
    CHECK(result.err.empty());
    CHECK(result.report().integer("/totals/jobs") > 0);
    if (backend == "pmca")
      CHECK(result.report().integer("/totals/accesses") >= accesses);
  }
}

} // namespace davit::test
