// The SURF detector, in bands of rows whose responses stay in the cache.
#include "runtime/functions/reference/hessian.hpp"
#include "runtime/functions/reference/arithmetic.hpp"
#include "runtime/functions/software/simd.hpp"
#include "runtime/functions/software/software.hpp"
#include "runtime/functions/software/threads.hpp"

namespace davit::functions::software {
namespace {

struct RespondRow {
  template <size_t>
  DAVIT_INLINE static void run(const FastHessian job, const hessian::Octave octave, size_t layer,
                               size_t row, float *responses) {
    const hessian::Filter filter(job, octave, layer, row, 0);
    // Most samples are in the first two octaves, where a known step lets the loop be vectorised.
    if (octave.step == 1)
      filter.respond(1, octave.columns, responses);
    else if (octave.step == 2)
      filter.respond(2, octave.columns, responses);
    else
      filter.respond(octave.step, octave.columns, responses);
  }
};

// Scans the inner rows from `begin` to `end`.
void scan_band(const FastHessian &job, const hessian::Octave &octave, size_t begin, size_t end,
               std::vector<davit_keypoint> &points) {
  const hessian::Window window(job, octave, scratch<float>(hessian::Window::floats(octave)));
  for (size_t row = begin - 1; row <= end; ++row) {
    for (size_t layer = 0; layer < hessian::layers; ++layer)
      run_vectorised<RespondRow>(job, octave, layer, row, window.responses(layer, row));
    if (row > begin)
      window.scan(row - 1, 1, octave.columns - 1,
                  [&](size_t, const davit_keypoint &point) { points.push_back(point); });
  }
}

} // namespace

void run(const FastHessian &job) {
  constexpr size_t rows = 48;
  uint64_t count = 0;
  for (size_t index = 0; index < job.octaves; ++index) {
    const hessian::Octave octave(job, index);
    if (!octave.has_interior())
      break;
    const size_t bands = divide_up(octave.rows - 2, rows);
    auto *found = scratch<std::vector<davit_keypoint>>(bands);
    parallel_for(bands, rows * octave.columns * 8, [&](size_t begin, size_t end) {
      for (size_t band = begin; band < end; ++band) {
        found[band].clear();
        scan_band(job, octave, 1 + band * rows, std::min(octave.rows - 1, 1 + (band + 1) * rows),
                  found[band]);
      }
    });
    for (size_t band = 0; band < bands; ++band)
      for (const davit_keypoint &point : found[band])
        hessian::keep(job, count, point);
  }
  *job.count = count;
}

} // namespace davit::functions::software
