// The "configurable amount of computation" of the paper's synthetic benchmarks.
#pragma once

#include <cstdint>

namespace workloads {

// What one round of `compute` takes on a PE with the default costs, on a payload in L1.
constexpr uint32_t cycles_per_round = 10;

// Hashes the payload's words into `state`, going round them for as long as `cycles` last.
inline uint32_t compute(uint32_t state, const uint32_t *payload, uint32_t words, uint32_t cycles) {
  const uint32_t *word = payload, *const end = payload + words;
#pragma nounroll
  for (uint32_t rounds = cycles / cycles_per_round; rounds != 0; --rounds) {
    state = (state ^ *word) * 0x9e3779b1;
    if (++word == end)
      word = payload;
  }
  return state;
}

} // namespace workloads
