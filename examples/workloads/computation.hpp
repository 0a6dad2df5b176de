// The "configurable amount of computation" of the paper's synthetic benchmarks.
#pragma once

#include <cstddef>
#include <cstdint>

namespace workloads {

// What one round of `compute` takes on a PE with the default costs, on a payload in L1.
constexpr uint32_t cycles_per_round = 10;

// Hashes words of the payload into `state`, going round them for as long as `cycles` last.
inline uint32_t compute(uint32_t state, const uint32_t *payload, size_t words, size_t cycles) {
  const uint32_t multiplier = 0x9e3779b1 + 2 * state;
#pragma nounroll
  for (size_t round = cycles / cycles_per_round; round != 0; --round)
    state = (state ^ payload[round & (words - 1)]) * multiplier;
  return state;
}

} // namespace workloads
