// The integral image, by prefix sums within vectors. A large image is cut into bands.
#include "runtime/functions/reference/arithmetic.hpp"
#include "runtime/functions/software/simd.hpp"
#include "runtime/functions/software/software.hpp"
#include "runtime/functions/software/threads.hpp"

namespace davit::functions::software {
namespace {

// Integrates the image's rows from `begin` to `end`, given the sums of all above them.
struct IntegrateRows {
  template <size_t> DAVIT_INLINE static void run(const Integral job, size_t begin, size_t end) {
    using Bytes = Vector<uint8_t, 16>;
    using Words = Vector<uint16_t, 16>;
    using Quads = Vector<uint64_t, 4>;
    using Sums = Vector<uint32_t, 8>;
    for (size_t y = begin; y < end; ++y) {
      const uint8_t *in = job.in + y * job.width;
      const uint32_t *above = job.sums + y * (job.width + 1) + 1;
      uint32_t *out = job.sums + (y + 1) * (job.width + 1) + 1;
      out[-1] = 0;
      Sums carry{};
      size_t x = 0;
      for (; x + 16 <= job.width; x += 16) {
        // Shifts give prefix sums of four, and one shuffle joins them into two of eight.
        auto quads = __builtin_bit_cast(Quads, __builtin_convertvector(load<Bytes>(in + x), Words));
        quads += quads << 16;
        quads += quads << 32;
        auto words = __builtin_bit_cast(Words, quads);
        words += __builtin_shufflevector(words, Words{}, 16, 16, 16, 16, 3, 3, 3, 3, 16, 16, 16, 16,
                                         11, 11, 11, 11);
        const std::array halves{
            __builtin_shufflevector(words, words, 0, 1, 2, 3, 4, 5, 6, 7),
            __builtin_shufflevector(words, words, 8, 9, 10, 11, 12, 13, 14, 15)};
        for (size_t half = 0; half < 2; ++half) {
          const Sums prefix = __builtin_convertvector(halves[half], Sums);
          store(out + x + 8 * half, prefix + carry + load<Sums>(above + x + 8 * half));
          carry += __builtin_shufflevector(prefix, prefix, 7, 7, 7, 7, 7, 7, 7, 7);
        }
      }
      for (uint32_t left = carry[0]; x < job.width; ++x) {
        left += in[x];
        out[x] = above[x] + left;
      }
    }
  }
};

// Writes the last row of a band's sums as if the image began with that band.
struct TotalBand {
  template <size_t> DAVIT_INLINE static void run(const Integral job, size_t begin, size_t end) {
    uint32_t *__restrict out = job.sums + end * (job.width + 1);
    std::fill_n(out, job.width + 1, 0);
    uint16_t *__restrict columns = scratch<uint16_t>(job.width);
    for (size_t y = begin; y < end;) {
      std::fill_n(columns, job.width, 0);
      for (const size_t stop = std::min(end, y + 256); y < stop; ++y)
        for (size_t x = 0; x < job.width; ++x)
          columns[x] += job.in[y * job.width + x];
      uint32_t left = 0;
      for (size_t x = 0; x < job.width; ++x)
        out[x + 1] += left += columns[x];
    }
  }
};

} // namespace

void run(const Integral &job) {
  const size_t pitch = job.width + 1;
  std::fill_n(job.sums, pitch, 0);
  // Bands cost a second reading of the image and two wakes of the pool.
  if (thread_count() == 1 || job.width * job.height < size_t{1} << 20)
    return run_vectorised<IntegrateRows>(job, size_t{0}, job.height);

  const size_t rows = std::max<size_t>(64, job.height / (8 * thread_count()));
  const size_t whole_bands = job.height / rows;
  parallel_for(whole_bands, rows * job.width / 8, [&](size_t begin, size_t end) {
    for (size_t band = begin; band < end; ++band)
      run_vectorised<TotalBand>(job, band * rows, (band + 1) * rows);
  });
  for (size_t band = 1; band < whole_bands; ++band)
    for (size_t x = 0; x < pitch; ++x)
      job.sums[(band + 1) * rows * pitch + x] += job.sums[band * rows * pitch + x];
  // A whole band's last row is finished, and the next band reads it.
  parallel_for(whole_bands + 1, rows * job.width / 4, [&](size_t begin, size_t end) {
    for (size_t band = begin; band < end; ++band)
      run_vectorised<IntegrateRows>(job, band * rows, std::min(job.height, (band + 1) * rows - 1));
  });
}

} // namespace davit::functions::software
