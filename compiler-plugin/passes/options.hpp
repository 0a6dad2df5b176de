#pragma once

#include <cstdint>

namespace davit::passes {

/// The plugin's command line. docs/compiler.md describes each option.
struct Options {
  bool twins;
  bool guards;
  bool firmware;
  bool local;
  bool fast_loops;
};

} // namespace davit::passes
