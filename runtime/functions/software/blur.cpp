// Gaussian blur in 16-bit lanes: down the columns, then along the row.
#include "runtime/functions/reference/arithmetic.hpp"
#include "runtime/functions/reference/reference.hpp"
#include "runtime/functions/software/simd.hpp"
#include "runtime/functions/software/software.hpp"
#include "runtime/functions/software/threads.hpp"

namespace davit::functions::software {
namespace {

constexpr size_t widest_step = 32;

struct BlurRows {
  // The second pass needs 24 bits. Blurring the high and low bytes of the first pass apart keeps it
  // in 16, and loses nothing. `known_radius` unrolls the loops; 0 stands for any.
  template <size_t lanes, size_t known_radius>
  DAVIT_INLINE static void blur(const Blur job, const Taps taps, size_t begin, size_t end) {
    using Bytes = Vector<uint8_t, lanes>;
    using Words = Vector<uint16_t, lanes>;
    const size_t radius = known_radius ? known_radius : taps.radius;
    const size_t width = job.width, padded = width + 2 * radius;
    uint16_t *high = scratch<uint16_t>(2 * padded) + radius, *low = high + padded;
    std::array<const uint8_t *, DAVIT_BLUR_MAX_SIZE / 2 + 1> above, below;

    for (size_t y = begin; y < end; ++y) {
      for (size_t d = 0; d <= radius; ++d) {
        above[d] = job.in + mirror(y, -static_cast<ptrdiff_t>(d), job.height) * width;
        below[d] = job.in + mirror(y, static_cast<ptrdiff_t>(d), job.height) * width;
      }
      for (size_t next = 0; next < width; next += lanes) {
        const size_t x = std::min(next, width - lanes); // the last step overlaps the one before
        Words sum = __builtin_convertvector(load<Bytes>(above[0] + x), Words) * taps.weight[0];
        for (size_t d = 1; d <= radius; ++d)
          sum += (__builtin_convertvector(load<Bytes>(above[d] + x), Words) +
                  __builtin_convertvector(load<Bytes>(below[d] + x), Words)) *
                 taps.weight[d];
        store(high + x, sum >> 8);
        store(low + x, sum & 0xff);
      }
      for (ptrdiff_t d = 1; d <= static_cast<ptrdiff_t>(radius); ++d)
        for (uint16_t *row : {high, low}) {
          row[-d] = row[mirror(0, -d, width)];
          row[width - 1 + d] = row[mirror(width - 1, d, width)];
        }
      for (size_t next = 0; next < width; next += lanes) {
        const size_t x = std::min(next, width - lanes);
        Words whole = load<Words>(high + x) * taps.weight[0];
        Words fraction = load<Words>(low + x) * taps.weight[0];
        for (size_t d = 1; d <= radius; ++d) {
          whole += (load<Words>(high + x - d) + load<Words>(high + x + d)) * taps.weight[d];
          fraction += (load<Words>(low + x - d) + load<Words>(low + x + d)) * taps.weight[d];
        }
        store(job.out + y * width + x,
              __builtin_convertvector((whole + (fraction >> 8) + 128) >> 8, Bytes));
      }
    }
  }

  template <size_t bytes>
  DAVIT_INLINE static void run(const Blur &job, const Taps &taps, size_t begin, size_t end) {
    static_assert(bytes <= widest_step);
    switch (taps.radius) {
    case 1:
      return blur<bytes, 1>(job, taps, begin, end);
    case 2:
      return blur<bytes, 2>(job, taps, begin, end);
    case 3:
      return blur<bytes, 3>(job, taps, begin, end);
    default:
      return blur<bytes, 0>(job, taps, begin, end);
    }
  }
};

} // namespace

void run(const Blur &job) {
  if (job.width < widest_step)
    return reference::run(job);
  Taps taps = gaussian_taps(job.size, job.sigma);
  while (taps.weight[taps.radius] == 0)
    --taps.radius;
  parallel_for(job.height, job.width * (taps.radius + 2) / 20,
               [&](size_t begin, size_t end) { run_vectorised<BlurRows>(job, taps, begin, end); });
}

} // namespace davit::functions::software
