// Inputs for the standard functions, and a comparison with the reference kernels.
#pragma once

#include "runtime/functions/reference/reference.hpp"

#include <bit>
#include <cmath>
#include <cstring>
#include <random>
#include <vector>

namespace davit::test {

using Bytes = std::vector<uint8_t>;
using Floats = std::vector<float>;

inline Bytes random_bytes(size_t count, unsigned seed = 1) {
  std::minstd_rand random(seed);
  Bytes bytes(count);
  for (uint8_t &byte : bytes)
    byte = random() >> 12;
  return bytes;
}

// From -1 to 1.
inline Floats random_floats(size_t count, unsigned seed = 1) {
  std::minstd_rand random(seed);
  Floats floats(count);
  for (float &value : floats)
    value = static_cast<float>(random() % 2'000'001) / 1e6F - 1;
  return floats;
}

inline std::vector<uint32_t> integral_of(const Bytes &image, size_t width, size_t height) {
  std::vector<uint32_t> sums((width + 1) * (height + 1));
  functions::reference::run(functions::Integral{sums.data(), image.data(), width, height});
  return sums;
}

// The index of the first element whose bits differ, or -1.
template <class T> long first_difference(const std::vector<T> &a, const std::vector<T> &b) {
  using Bits = std::array<uint8_t, sizeof(T)>;
  for (size_t i = 0; i < std::max(a.size(), b.size()); ++i)
    if (i >= a.size() || i >= b.size() || std::bit_cast<Bits>(a[i]) != std::bit_cast<Bits>(b[i]))
      return static_cast<long>(i);
  return -1;
}

// Runs `call(out)` and `reference(out)` on outputs that lie between guard elements. Returns the
// first index at which they differ, counting from the first guard, or -1; -2 if the call failed.
template <class T, class Call, class Reference>
long compare_outputs(size_t count, const Call &call, const Reference &reference) {
  constexpr size_t guard = 33; // odd, so that the output is not aligned for vectors
  std::vector<T> actual(count + 2 * guard);
  std::memset(static_cast<void *>(actual.data()), 0x5a, actual.size() * sizeof(T));
  std::vector<T> expected = actual;
  if (call(actual.data() + guard) != DAVIT_OK)
    return -2;
  reference(expected.data() + guard);
  return first_difference(actual, expected);
}

// `function` takes the output first, then `arguments`, as `Job` holds them.
template <class Job, class T, class... Parameters, class... Arguments>
long against_reference(davit_status (*function)(T *, Parameters...), size_t count,
                       Arguments... arguments) {
  return compare_outputs<T>(
      count, [&](T *out) { return function(out, arguments...); },
      [&](T *out) { functions::reference::run(Job{out, static_cast<Parameters>(arguments)...}); });
}

inline long blur_differs(size_t width, size_t height, size_t size, float sigma) {
  const Bytes in = random_bytes(width * height);
  return against_reference<functions::Blur>(davit_gaussian_blur, in.size(), in.data(), width,
                                            height, size, sigma);
}

inline long integral_differs(size_t width, size_t height) {
  const Bytes in = random_bytes(width * height);
  return against_reference<functions::Integral>(davit_integral, (width + 1) * (height + 1),
                                                in.data(), width, height);
}

struct Layer {
  size_t width, height, channels, filters, size, stride, padding;
};

inline long convolve_differs(const Layer &l, uint32_t activation) {
  const Floats in = random_floats(l.channels * l.height * l.width, 1);
  const Floats weights = random_floats(l.filters * l.channels * l.size * l.size, 2);
  const Floats bias = random_floats(l.filters, 3);
  const auto side = [&](size_t pixels) { return (pixels + 2 * l.padding - l.size) / l.stride + 1; };
  return against_reference<functions::Convolve>(
      davit_convolve, l.filters * side(l.height) * side(l.width), in.data(), weights.data(),
      bias.data(), l.width, l.height, l.channels, l.filters, l.size, l.stride, l.padding,
      activation);
}

inline long max_pool_differs(size_t width, size_t height, size_t channels, size_t size,
                             size_t stride) {
  const Floats in = random_floats(channels * height * width);
  const size_t count = channels * ((height - size) / stride + 1) * ((width - size) / stride + 1);
  return against_reference<functions::MaxPool>(davit_max_pool, count, in.data(), width, height,
                                               channels, size, stride);
}

inline long match_differs(size_t query_count, size_t candidate_count, size_t length) {
  const Floats queries = random_floats(query_count * length, 1);
  const Floats candidates = random_floats(candidate_count * length, 2);
  return against_reference<functions::Match>(davit_match, query_count, queries.data(), query_count,
                                             candidates.data(), candidate_count, length);
}

struct Detection {
  long difference;
  uint64_t count, expected_count;
};

// On blurred noise, which has blobs of many sizes.
inline Detection detect(size_t width, size_t height, size_t octaves, size_t capacity) {
  const Bytes noise = random_bytes(width * height);
  Bytes image(noise.size());
  functions::reference::run(functions::Blur{image.data(), noise.data(), width, height, 9, 2});
  const auto sums = integral_of(image, width, height);
  Detection result{0, 77, 0};
  result.difference = compare_outputs<davit_keypoint>(
      capacity,
      [&](davit_keypoint *out) {
        return davit_fast_hessian(out, capacity, &result.count, sums.data(), width, height, octaves,
                                  0.01F);
      },
      [&](davit_keypoint *out) {
        functions::reference::run(functions::FastHessian{
            out, capacity, &result.expected_count, sums.data(), width, height, octaves, 0.01F});
      });
  return result;
}

// How many elements of c, or of the gaps between its rows, are further from a product in double
// precision than the rounding of floats allows; -1 if the call failed.
inline long sgemm_errors(size_t m, size_t n, size_t k, size_t gap, float alpha, float beta) {
  const size_t lda = k + gap, ldb = n + 2 * gap, ldc = n + gap;
  const Floats a = random_floats(m * lda, 1), b = random_floats(k * ldb, 2);
  const Floats before = random_floats(m * ldc, 3);
  Floats c = before;
  if (davit_sgemm(m, n, k, alpha, a.data(), lda, b.data(), ldb, beta, c.data(), ldc) != DAVIT_OK)
    return -1;
  long errors = 0;
  for (size_t at = 0; at < c.size(); ++at) {
    const size_t i = at / ldc, j = at % ldc;
    double exact = before[at], magnitude = 0;
    if (j < n) {
      magnitude = std::abs(exact *= beta);
      for (size_t p = 0; p < k; ++p) {
        const double term = double{alpha} * a[i * lda + p] * b[p * ldb + j];
        exact += term;
        magnitude += std::abs(term);
      }
    }
    errors += !(std::abs(c[at] - exact) <= magnitude * static_cast<double>(k + 2) * 0x1p-24);
  }
  return errors;
}

} // namespace davit::test
