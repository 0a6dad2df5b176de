// The command line.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

namespace pagerank {

struct Options {
  const char *file = nullptr; // "-" is standard input
  uint64_t top = 10;
  uint64_t iterations = 0; // 0: until converged
  uint32_t vertices = 10000;
  double damping = 0.85;
  bool help = false;
};

extern const char *const usage;

// Throws std::invalid_argument, which says what is valid.
Options parse_options(int argc, char **argv);

} // namespace pagerank
