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

struct Derivatives {
  int32_t xx, yy, xy;
};

// `at` is the entry of the integral image at the top left corner of the sample's pixel.
[[gnu::always_inline]] inline Derivatives derivatives(const uint32_t *at, ptrdiff_t pitch,
                                                      ptrdiff_t lobe) {
  // Bounds are inclusive. Arithmetic modulo 2^32 undoes the integral image's own wrapping.
  const auto box = [=](ptrdiff_t left, ptrdiff_t right, ptrdiff_t top, ptrdiff_t bottom) {
    const uint32_t *above = at + top * pitch, *below = at + (bottom + 1) * pitch;
    return below[right + 1] - below[left] - above[right + 1] + above[left];
  };
  const ptrdiff_t outer = 3 * lobe / 2, inner = lobe / 2, side = lobe - 1;
  return {
      static_cast<int32_t>(box(-outer, outer, -side, side) - 3 * box(-inner, inner, -side, side)),
      static_cast<int32_t>(box(-side, side, -outer, outer) - 3 * box(-side, side, -inner, inner)),
      static_cast<int32_t>(box(1, lobe, 1, lobe) + box(-lobe, -1, -lobe, -1) -
                           box(-lobe, -1, 1, lobe) - box(1, lobe, -lobe, -1))};
}

inline const uint32_t *corner(const FastHessian &job, const Octave &octave, size_t row,
                              size_t column) {
  return job.sums + octave.pixel(row) * (job.width + 1) + octave.pixel(column);
}

// Writes the responses of `count` samples of one row, from `column` on.
[[gnu::always_inline]] inline void respond(const FastHessian &job, const Octave &octave,
                                           size_t layer, size_t row, size_t column, size_t count,
                                           float *__restrict responses) {
  const uint32_t *at = corner(job, octave, row, column);
  const auto lobe = static_cast<ptrdiff_t>(octave.lobe(layer));
  const auto pitch = static_cast<ptrdiff_t>(job.width + 1);
  const size_t step = octave.step;
  const float per_area = 1.0F / static_cast<float>(9 * lobe * lobe);
  for (size_t i = 0; i < count; ++i) {
    const Derivatives d = derivatives(at + i * step, pitch, lobe);
    const float xy = static_cast<float>(d.xy) * per_area;
    responses[i] = (static_cast<float>(d.xx) * per_area) * (static_cast<float>(d.yy) * per_area) -
                   0.81F * xy * xy;
  }
}

// The responses around one row: [layer below, same, above][row before, same, after].
using Rows = std::array<std::array<const float *, 3>, 3>;

template <class RowOf> Rows rows_around(size_t layer, size_t row, RowOf row_of) {
  Rows rows;
  for (size_t s = 0; s < 3; ++s)
    for (size_t y = 0; y < 3; ++y)
      rows[s][y] = row_of(layer + s - 1, row + y - 1);
  return rows;
}

inline bool is_peak(const Rows &rows, size_t i) {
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

// Whether entry `i` of `rows`, which is the sample at `row` and `column`, is an interest point.
// A quadratic through its neighbours places it between samples.
inline bool locate(const FastHessian &job, const Octave &octave, size_t layer, size_t row,
                   size_t column, const Rows &rows, size_t i, davit_keypoint &point) {
  if (!is_peak(rows, i))
    return false;
  const auto at = [&](int x, int y, int s) { return (rows[1 + s][1 + y] + i)[x]; };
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
  const auto lobe = static_cast<ptrdiff_t>(octave.lobe(layer));
  const Derivatives d =
      derivatives(corner(job, octave, row, column), static_cast<ptrdiff_t>(job.width + 1), lobe);
  // The filter with a lobe of 3 stands for a Gaussian of 1.2.
  point = {static_cast<float>(octave.pixel(column)) + dx * step,
           static_cast<float>(octave.pixel(row)) + dy * step,
           0.4F * (static_cast<float>(lobe) + ds * 2 * step), centre,
           int64_t{d.xx} + d.yy > 0 ? 1 : -1};
  return true;
}

} // namespace davit::functions::hessian
