// Convolution and max pooling.
#include "runtime/functions/reference/arithmetic.hpp"
#include "runtime/functions/software/simd.hpp"
#include "runtime/functions/software/software.hpp"
#include "runtime/functions/software/threads.hpp"

namespace davit::functions::software {
namespace {

// A band of output rows, and the input that it needs: padded, and split into one plane for each
// remainder of x and y by the stride. Each weight then meets one run of adjacent floats, whatever
// the stride, and across the ends of rows. Lanes that land beyond a row's end are thrown away.
struct Band {
  static constexpr size_t overrun = 64; // floats that the last step may read or write

  size_t first, rows;
  size_t phases, reach, pitch, plane;

  Band(const Convolve &job, size_t first_row, size_t row_count)
      : first(first_row), rows(row_count), phases(std::min(job.stride, job.size)),
        reach((job.size - 1) / job.stride), pitch(job.out_width() + reach),
        plane((rows + reach) * pitch) {}

  size_t input_floats(const Convolve &job) const {
    size_t floats = 0;
    if (__builtin_mul_overflow(job.channels * phases * phases, plane, &floats))
      throw std::bad_alloc();
    return floats + overrun;
  }
  size_t sums() const { return rows * pitch - reach; }

  void arrange(const Convolve &job, float *to) const {
    for (size_t channel = 0; channel < job.channels; ++channel)
      for (size_t i = 0; i < phases; ++i)
        for (size_t j = 0; j < phases; ++j)
          for (size_t y = first; y < first + rows + reach; ++y, to += pitch)
            arrange_row(job, channel, y * job.stride + i - job.padding, j, to);
    std::fill_n(to, overrun, 0.0F);
  }

  // Where each weight's run begins.
  void locate(const Convolve &job, size_t *offsets) const {
    const size_t window = job.channels ? job.size : 0;
    for (size_t i = 0; i < window; ++i)
      for (size_t j = 0; j < window; ++j)
        offsets[i * window + j] = (i % job.stride * phases + j % job.stride) * plane +
                                  i / job.stride * pitch + j / job.stride;
    for (size_t term = window * window; term < job.channels * window * window; ++term)
      offsets[term] = offsets[term - window * window] + phases * phases * plane;
  }

private:
  // A row above the image has wrapped around, and so lies beyond it.
  void arrange_row(const Convolve &job, size_t channel, size_t row, size_t phase, float *to) const {
    const auto before = [&](size_t padded_column) {
      return std::min(pitch, divide_up(padded_column - std::min(padded_column, phase), job.stride));
    };
    const size_t begin = before(job.padding);
    const size_t end = row < job.height ? before(job.padding + job.width) : begin;
    std::fill(to, to + begin, 0.0F);
    std::fill(to + end, to + pitch, 0.0F);
    if (begin == end)
      return;
    const float *from = job.in + (channel * job.height + row) * job.width +
                        (begin * job.stride + phase - job.padding);
    if (job.stride == 1)
      std::copy_n(from, end - begin, to + begin);
    else
      for (size_t x = 0; x < end - begin; ++x)
        to[begin + x] = from[x * job.stride];
  }
};

struct ConvolveBand {
  static constexpr size_t together = 4; // filters that share each load of the input

  template <size_t lanes, size_t filters, size_t vectors>
  DAVIT_INLINE static void apply(const Convolve &job, const Band &band, size_t first,
                                 const float *input, const size_t *offsets, float *sums) {
    using Floats = Vector<float, lanes>;
    static_assert(lanes * vectors <= Band::overrun);
    const size_t terms = job.channels * job.size * job.size, count = band.sums();
    const size_t per_filter = count + Band::overrun;
    const float *weights = job.weights + first * terms;
    for (size_t at = 0; at < count; at += lanes * vectors) {
      Floats sum[filters][vectors];
#pragma unroll
      for (size_t f = 0; f < filters; ++f)
#pragma unroll
        for (size_t v = 0; v < vectors; ++v)
          sum[f][v] = job.bias[first + f] - Floats{}; // unlike adding, this keeps a zero's sign
      for (size_t term = 0; term < terms; ++term) {
#pragma unroll
        for (size_t f = 0; f < filters; ++f)
#pragma unroll
          for (size_t v = 0; v < vectors; ++v)
            sum[f][v] +=
                weights[f * terms + term] * load<Floats>(input + offsets[term] + at + v * lanes);
      }
#pragma unroll
      for (size_t f = 0; f < filters; ++f)
#pragma unroll
        for (size_t v = 0; v < vectors; ++v)
          store(sums + f * per_filter + at + v * lanes, sum[f][v]);
    }
    const size_t width = job.out_width(), height = job.out_height();
    for (size_t f = 0; f < filters; ++f)
      for (size_t y = 0; y < band.rows; ++y) {
        float *out = job.out + ((first + f) * height + band.first + y) * width;
        const float *row = sums + f * per_filter + y * band.pitch;
        for (size_t x = 0; x < width; ++x)
          out[x] = activate(row[x], job.activation);
      }
  }

  template <size_t bytes>
  DAVIT_INLINE static void run(const Convolve job, const Band band, size_t filter, size_t end) {
    constexpr size_t lanes = bytes / sizeof(float);
    const size_t input_floats = band.input_floats(job);
    float *input = scratch<float>(input_floats + together * (band.sums() + Band::overrun));
    size_t *offsets = scratch<size_t>(job.channels * job.size * job.size);
    band.arrange(job, input);
    band.locate(job, offsets);
    for (; filter + together <= end; filter += together)
      apply<lanes, together, 2>(job, band, filter, input, offsets, input + input_floats);
    for (; filter < end; ++filter)
      apply<lanes, 1, 8>(job, band, filter, input, offsets, input + input_floats);
  }
};

// Down the window's columns first, since those loads are adjacent whatever the stride.
struct PoolRows {
  template <size_t known_stride>
  DAVIT_INLINE static void across(const MaxPool &job, const float *columns, float *__restrict out) {
    const size_t stride = known_stride ? known_stride : job.stride, width = job.out_width();
    for (size_t x = 0; x < width; ++x)
      out[x] = columns[x * stride];
    for (size_t j = 1; j < job.size; ++j)
      for (size_t x = 0; x < width; ++x)
        out[x] = greater(columns[x * stride + j], out[x]);
  }

  template <size_t> DAVIT_INLINE static void run(const MaxPool job, size_t begin, size_t end) {
    const size_t height = job.out_height();
    float *__restrict columns = scratch<float>(job.width);
    for (size_t row = begin; row < end; ++row) {
      const float *in =
          job.in + (row / height * job.height + row % height * job.stride) * job.width;
      std::fill_n(columns, job.width, -INFINITY);
      for (size_t i = 0; i < job.size; ++i)
        for (size_t x = 0; x < job.width; ++x)
          columns[x] = pooled(greater(in[i * job.width + x], columns[x]));
      float *out = job.out + row * job.out_width();
      if (job.stride == 1)
        across<1>(job, columns, out);
      else if (job.stride == 2)
        across<2>(job, columns, out);
      else
        across<0>(job, columns, out);
    }
  }
};

} // namespace

void run(const Convolve &job) {
  constexpr size_t filters = 64, band_floats = 32768; // a band's input stays in the cache
  const size_t width = job.out_width(), height = job.out_height();
  const size_t per_row = Band(job, 0, 1).pitch * std::max<size_t>(1, job.channels);
  const size_t least_rows = divide_up(256, width); // so that few lanes are idle
  const size_t rows = std::min(height, std::max(least_rows, band_floats / per_row / job.stride));
  const size_t groups = divide_up(job.filters, filters);
  const size_t cost =
      rows * width * std::min(filters, job.filters) * (job.channels * job.size * job.size + 8) / 32;
  parallel_for(divide_up(height, rows) * groups, cost, [&](size_t begin, size_t end) {
    for (size_t task = begin; task < end; ++task) {
      const size_t row = task / groups * rows, filter = task % groups * filters;
      run_vectorised<ConvolveBand>(job, Band(job, row, std::min(rows, height - row)), filter,
                                   std::min(job.filters, filter + filters));
    }
  });
}

void run(const MaxPool &job) {
  parallel_for(job.channels * job.out_height(), job.width * job.size / 4,
               [&](size_t begin, size_t end) { run_vectorised<PoolRows>(job, begin, end); });
}

} // namespace davit::functions::software
