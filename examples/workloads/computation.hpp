// The "configurable amount of computation" of the paper's synthetic benchmarks.
#pragma once

#include <cstdint>

namespace workloads {

// What one round of `compute` takes on a PE with the default costs, on a payload in L1.
constexpr uint32_t cycles_per_round = 10;

// Hashes words of the payload into `state`, for as long as `cycles` last. The state picks each word.
inline uint32_t compute(uint32_t state, const uint32_t *payload, uint32_t words, uint32_t cycles) {
#pragma nounroll
  for (uint32_t rounds = cycles / cycles_per_round; rounds != 0; --rounds)
    state = (state ^ payload[uint64_t{state} * words >> 32]) * 0x9e3779b1;
  return state;
}

} // namespace workloads
