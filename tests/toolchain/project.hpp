// A user's small project in a scratch folder. Failures are Catch2's.
#pragma once

#include "tests/support/process.hpp"
#include "tests/support/text.hpp"

namespace davit::test {

// It starts with three files, which make a program that prints 42:
//   main.c    calls total() on an array of its own
//   total.c   a target region that calls element()
//   element.c reads the array, and knows nothing of OpenMP
class Project : public Scratch {
public:
  // The `bin` of `prefix` comes first in PATH.
  explicit Project(const std::string &prefix = built("."));

  // Runs a shell script in the folder.
  [[nodiscard]] Result attempt(const std::string &script) const;
  // As `attempt`; it must succeed with nothing on standard error. Returns its standard output.
  std::string sh(const std::string &script) const;
  // Runs `program` with an empty environment. It must print `output` on the host and on the PMCA,
  // and there make `accesses` or more guarded accesses.
  void check_offloads(const std::string &program, const std::string &output = "42\n",
                      std::uint64_t accesses = elements) const;

  static constexpr std::uint64_t elements = 1000;

private:
  std::string bin_;
};

} // namespace davit::test
