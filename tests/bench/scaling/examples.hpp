// Each example at any multiple of its usual size.
#pragma once

#include "tests/support/process.hpp"

#include <span>

namespace davit::scaling {

struct Problem {
  std::vector<std::string> arguments;
  double work;                  // in the example's own unit; it never depends on the back end
  bool work_is_per_job = false; // for a program that decides how many jobs it needs
};

struct Example {
  const char *name; // in build/examples
  const char *backend;
  const char *unit; // of work
  // Writes any input files into `scratch`.
  Problem (*at)(size_t times, const test::Scratch &scratch);
  const char *settings = "";
};

std::span<const Example> examples();

} // namespace davit::scaling
