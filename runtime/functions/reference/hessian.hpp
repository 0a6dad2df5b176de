// The SURF detector of Bay, Tuytelaars and Van Gool, one sample at a time. Implementations differ
// only in how they walk the samples and where they keep the responses.
#pragma once

#include "runtime/functions/reference/jobs.hpp"

#include <array>
#include <cmath>

namespace davit::functions::hessian {

constexpr size_t layers = 4;

// One octave's grid. It holds just the samples at which the largest filter lies within the image.
struct Octave {
  size_t step;   // pixels between samples
  size_t margin; // the pixel of the first sample, in both directions
  size_t columns, rows;

  Octave(const FastHessian &job, size_t index)
      : step(size_t{1} << index), margin(3 * lobe(layers - 1) / 2), columns(samples(job.width)),
        rows(samples(job.height)) {}

  // A third of the filter's width: 3, 5, 7 and 9 in the first octave.
  size_t lobe(size_t layer) const { return 2 * step * (layer + 1) + 1; }
  size_t pixel(size_t sample) const { return margin + sample * step; }
  bool has_interior() const { return columns >= 3 && rows >= 3; }

private:
  size_t samples(size_t pixels) const {
    return pixels > 2 * margin ? (pixels - 2 * margin - 1) / step + 1 : 0;
  }
};

// One layer's box filters, for one row of samples. They read ten rows of the integral image.
struct Filter {
  ptrdiff_t lobe;
  // Each points at the left edge of the first sample's pixel, and is read from `reach` entries
  // before a sample to `reach + 1` after it.
  std::array<const uint32_t *, 10> rows;

  Filter(const FastHessian &job, const Octave &octave, size_t layer, size_t row, size_t column)
      : lobe(static_cast<ptrdiff_t>(octave.lobe(layer))) {
    const auto pitch = static_cast<ptrdiff_t>(job.width + 1);
    const uint32_t *at = job.sums + octave.pixel(row) * pitch + octave.pixel(column);
    // In pairs: the top and the bottom of each band of pixels that the boxes lie in.
    const std::array<ptrdiff_t, 10> edges{1 - lobe,     lobe,  -reach(), reach() + 1, -(lobe / 2),
                                          lobe / 2 + 1, -lobe, 0,        1,           lobe + 1};
    for (size_t i = 0; i < rows.size(); ++i)
      rows[i] = at + edges[i] * pitch;
  }

  ptrdiff_t reach() const { return 3 * lobe / 2; }

  struct Derivatives {
    int32_t xx, yy, xy;
  };

  // At `x` pixels from the first sample.
  [[gnu::always_inline]] Derivatives derivatives(ptrdiff_t x) const {
    enum Band { wide, tall, middle, upper, lower };
    // Bounds are inclusive. Arithmetic modulo 2^32 undoes the integral image's own wrapping.
    const auto box = [&](Band band, ptrdiff_t left, ptrdiff_t right) {
      const uint32_t *top = rows[2 * band] + x, *bottom = rows[2 * band + 1] + x;
      return bottom[right + 1] - bottom[left] - top[right + 1] + top[left];
    };
    const ptrdiff_t inner = lobe / 2, side = lobe - 1;
    return {static_cast<int32_t>(box(wide, -reach(), reach()) - 3 * box(wide, -inner, inner)),
            static_cast<int32_t>(box(tall, -side, side) - 3 * box(middle, -side, side)),
            static_cast<int32_t>(box(lower, 1, lobe) + box(upper, -lobe, -1) -
                                 box(lower, -lobe, -1) - box(upper, 1, lobe))};
  }

  // Writes the responses of `count` samples that lie `step` pixels apart.
  [[gnu::always_inline]] void respond(size_t step, size_t count,
                                      float *__restrict responses) const {
    const float per_area = 1.0F / static_cast<float>(9 * lobe * lobe);
    for (size_t i = 0; i < count; ++i) {
      const Derivatives d = derivatives(static_cast<ptrdiff_t>(i * step));
      const float xx = static_cast<float>(d.xx) * per_area,
                  yy = static_cast<float>(d.yy) * per_area;
      const float xy = static_cast<float>(d.xy) * per_area;
      responses[i] = xx * yy - 0.81F * xy * xy;
    }
  }
};

// The responses of one layer in the row before, the same row and the row after. The layers below
// and above lie beside it in an array.
using Layer = std::array<const float *, 3>;

inline bool is_peak(const Layer *rows, size_t i) {
  const float centre = rows[1][1][i];
  for (const size_t s : {1, 0, 2})
    for (size_t y = 0; y < 3; ++y) {
      const float *row = rows[s][y] + i;
      if (row[-1] >= centre || row[1] >= centre)
        return false;
      if ((s != 1 || y != 1) && row[0] >= centre)
        return false;
    }
  return true;
}

// Fits a quadratic through a peak's neighbours, to place it between samples.
inline bool refine(const FastHessian &job, const Octave &octave, size_t layer, size_t row,
                   size_t column, const Layer *rows, davit_keypoint &point) {
  const auto at = [&](int x, int y, int s) { return (rows[s + 1][y + 1] + column)[x]; };
  const float centre = at(0, 0, 0);
  const float gx = (at(1, 0, 0) - at(-1, 0, 0)) / 2, xx = at(1, 0, 0) + at(-1, 0, 0) - 2 * centre;
  const float gy = (at(0, 1, 0) - at(0, -1, 0)) / 2, yy = at(0, 1, 0) + at(0, -1, 0) - 2 * centre;
  const float gs = (at(0, 0, 1) - at(0, 0, -1)) / 2, ss = at(0, 0, 1) + at(0, 0, -1) - 2 * centre;
  const float xy = (at(1, 1, 0) - at(-1, 1, 0) - at(1, -1, 0) + at(-1, -1, 0)) / 4;
  const float xs = (at(1, 0, 1) - at(-1, 0, 1) - at(1, 0, -1) + at(-1, 0, -1)) / 4;
  const float ys = (at(0, 1, 1) - at(0, -1, 1) - at(0, 1, -1) + at(0, -1, -1)) / 4;

  const float cxx = yy * ss - ys * ys, cxy = xs * ys - xy * ss, cxs = xy * ys - xs * yy;
  const float cyy = xx * ss - xs * xs, cys = xy * xs - xx * ys, css = xx * yy - xy * xy;
  const float determinant = xx * cxx + xy * cxy + xs * cxs;
  if (determinant == 0)
    return false;
  const float dx = -(cxx * gx + cxy * gy + cxs * gs) / determinant;
  const float dy = -(cxy * gx + cyy * gy + cys * gs) / determinant;
  const float ds = -(cxs * gx + cys * gy + css * gs) / determinant;
  // A summit beyond the neighbours means a ridge, along which the position is not repeatable.
  if (!(std::fabs(dx) < 1 && std::fabs(dy) < 1 && std::fabs(ds) < 1))
    return false;

  const auto step = static_cast<float>(octave.step);
  const Filter filter(job, octave, layer, row, column);
  const Filter::Derivatives d = filter.derivatives(0);
  // The filter with a lobe of 3 stands for a Gaussian of 1.2.
  point = {static_cast<float>(octave.pixel(column)) + dx * step,
           static_cast<float>(octave.pixel(row)) + dy * step,
           0.4F * (static_cast<float>(filter.lobe) + ds * 2 * step), centre,
           int64_t{d.xx} + d.yy > 0 ? 1 : -1};
  return true;
}

// The last three rows of responses of each layer, in memory that the caller owns.
class Window {
public:
  static size_t floats(const Octave &octave) { return layers * 3 * octave.columns; }

  Window(const FastHessian &job, const Octave &octave, float *memory)
      : job_(job), octave_(octave), memory_(memory) {}

  float *responses(size_t layer, size_t row) const {
    return memory_ + (layer * 3 + row % 3) * octave_.columns;
  }

  // Calls `found(column, point)` for each interest point of an inner row, in the inner columns from
  // `begin` to `end`. A peak exceeds its neighbours, so a sample has at most one.
  template <class Found> void scan(size_t row, size_t begin, size_t end, Found found) const {
    std::array<Layer, layers> all;
    for (size_t layer = 0; layer < layers; ++layer)
      all[layer] = {responses(layer, row - 1), responses(layer, row), responses(layer, row + 1)};
    const float threshold = job_.threshold;
    const float *lower = all[1][1], *upper = all[2][1];
    for (size_t column = begin; column < end; ++column) {
      if (lower[column] <= threshold && upper[column] <= threshold)
        continue;
      const size_t layer = lower[column] > upper[column] ? 1 : 2;
      davit_keypoint point;
      if (is_peak(&all[layer - 1], column) &&
          refine(job_, octave_, layer, row, column, &all[layer - 1], point))
        found(column, point);
    }
  }

private:
  FastHessian job_;
  Octave octave_;
  float *memory_;
};

// Counts a point, and stores it if there is room.
inline void keep(const FastHessian &job, uint64_t &count, const davit_keypoint &point) {
  if (count < job.capacity)
    job.points[count] = point;
  ++count;
}

} // namespace davit::functions::hessian
