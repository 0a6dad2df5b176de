// The arguments of each standard function as a struct, in the order of <davit/functions.h>.
#pragma once

#include <davit/functions.h>

#include <cstddef>
#include <cstdint>
#include <utility>

namespace davit::functions {

struct Copy {
  void *out;
  const void *in;
  size_t bytes;
};

struct Sgemm {
  size_t m, n, k;
  float alpha;
  const float *a;
  size_t lda;
  const float *b;
  size_t ldb;
  float beta;
  float *c;
  size_t ldc;
};

struct Blur {
  uint8_t *out;
  const uint8_t *in;
  size_t width, height, size;
  float sigma;
};

struct Convolve {
  float *out;
  const float *in, *weights, *bias;
  size_t width, height, channels, filters, size, stride, padding;
  uint32_t activation;

  size_t out_width() const { return (width + 2 * padding - size) / stride + 1; }
  size_t out_height() const { return (height + 2 * padding - size) / stride + 1; }
};

struct MaxPool {
  float *out;
  const float *in;
  size_t width, height, channels, size, stride;

  size_t out_width() const { return (width - size) / stride + 1; }
  size_t out_height() const { return (height - size) / stride + 1; }
};

struct Integral {
  uint32_t *sums;
  const uint8_t *in;
  size_t width, height;
};

struct FastHessian {
  davit_keypoint *points;
  size_t capacity;
  uint64_t *count;
  const uint32_t *sums;
  size_t width, height, octaves;
  float threshold;
};

struct Match {
  davit_neighbours *out;
  const float *queries;
  size_t query_count;
  const float *candidates;
  size_t candidate_count, length;
};

struct AesCbc {
  void *out;
  const void *in;
  size_t bytes;
  const void *key;
  size_t key_bytes;
  const void *iv;
  uint32_t direction;
};

// Converts to the type of whichever member it initialises.
struct Argument {
  davit_value value;

  operator size_t() const { return value.u64; }
  operator uint32_t() const { return static_cast<uint32_t>(value.u64); }
  operator float() const { return value.f32; }
  template <class T> operator T *() const { return static_cast<T *>(value.pointer); }
};

template <class Job> inline constexpr uint32_t argument_count = 0;
template <> inline constexpr uint32_t argument_count<Copy> = 3;
template <> inline constexpr uint32_t argument_count<Sgemm> = 11;
template <> inline constexpr uint32_t argument_count<Blur> = 6;
template <> inline constexpr uint32_t argument_count<Convolve> = 12;
template <> inline constexpr uint32_t argument_count<MaxPool> = 7;
template <> inline constexpr uint32_t argument_count<Integral> = 4;
template <> inline constexpr uint32_t argument_count<FastHessian> = 8;
template <> inline constexpr uint32_t argument_count<Match> = 6;
template <> inline constexpr uint32_t argument_count<AesCbc> = 7;

// Reads `argument_count<Job>` values, as in davit_task.arguments.
template <class Job> Job unpack(const davit_value *arguments) {
  return [&]<size_t... index>(std::index_sequence<index...>) {
    return Job{Argument{arguments[index]}...};
  }(std::make_index_sequence<argument_count<Job>>());
}

} // namespace davit::functions
