// Steps that every implementation shares, so that all give the same bits.
#pragma once

#include "runtime/functions/reference/jobs.hpp"

#include <array>
#include <cmath>

namespace davit::functions {

inline size_t divide_up(size_t a, size_t b) { return (a + b - 1) / b; }

// Blur weights are in 1/256 and sum to 1, so both passes are exact and only the result is rounded.
struct Taps {
  size_t radius;
  std::array<uint16_t, DAVIT_BLUR_MAX_SIZE / 2 + 1> weight; // by distance from the centre
};

inline Taps gaussian_taps(size_t size, float sigma) {
  Taps taps{size / 2, {}};
  std::array<double, DAVIT_BLUR_MAX_SIZE / 2 + 1> bell;
  double total = 1;
  for (size_t i = 1; i <= taps.radius; ++i) {
    const double distance = static_cast<double>(i) / sigma;
    bell[i] = std::exp(-0.5 * distance * distance);
    total += 2 * bell[i];
  }
  // Rounding the running sum, not each weight, keeps the mass of a wide kernel's tails.
  double exact = 0;
  unsigned given = 0;
  for (size_t i = taps.radius; i > 0; --i) {
    exact += bell[i] / total * 256;
    taps.weight[i] = static_cast<uint16_t>(static_cast<unsigned>(std::nearbyint(exact)) - given);
    given += taps.weight[i];
  }
  taps.weight[0] = static_cast<uint16_t>(256 - 2 * given);
  return taps;
}

// Where `position + offset` lands in a row of `size` that is mirrored about its end pixels.
inline size_t mirror(size_t position, ptrdiff_t offset, size_t size) {
  const auto last = static_cast<ptrdiff_t>(size) - 1;
  ptrdiff_t at = last ? static_cast<ptrdiff_t>(position) + offset : 0;
  while (at < 0 || at > last)
    at = at < 0 ? -at : 2 * last - at;
  return static_cast<size_t>(at);
}

inline uint8_t round_blurred(uint32_t sum) { return static_cast<uint8_t>((sum + 32768) >> 16); }

inline float activate(float value, uint32_t activation) {
  return activation == DAVIT_RELU && value < 0 ? 0 : value;
}

// Skips a NaN in `value`.
inline float greater(float value, float so_far) { return value > so_far ? value : so_far; }

// Which of two zeros is the greater depends on the order of the search, so both become +0.
inline float pooled(float greatest) { return greatest + 0.0F; }

// As BLAS does, ignores an operand whose factor is 0, since it may hold NaN.
inline float scale_and_add(const Sgemm &job, float dot, const float &c) {
  const float kept = job.beta == 0 ? 0 : job.beta * c;
  return job.alpha == 0 || job.k == 0 ? kept : job.alpha * dot + kept;
}

inline constexpr davit_neighbours no_neighbours{DAVIT_NO_MATCH, DAVIT_NO_MATCH, INFINITY, INFINITY};

// Candidates must come in the order of their indices.
inline void consider(davit_neighbours &nearest, size_t candidate, float distance) {
  const auto index = static_cast<uint32_t>(candidate);
  if (distance < nearest.best_distance)
    nearest = {index, nearest.best, distance, nearest.best_distance};
  else if (distance < nearest.second_distance)
    nearest = {nearest.best, index, nearest.best_distance, distance};
}

} // namespace davit::functions
