// The SURF detector and descriptor matching.
#include "runtime/functions/device/device.hpp"
#include "runtime/functions/device/workspace.hpp"
#include "runtime/functions/reference/arithmetic.hpp"
#include "runtime/functions/reference/hessian.hpp"

#include <algorithm>

namespace davit::functions::device {
namespace {

constexpr size_t piece = 128; // pixels of a row that a PE filters at once

size_t staging_bytes(const hessian::Octave &octave) {
  return std::tuple_size_v<decltype(hessian::Filter::rows)> * (piece + 2 * octave.margin + 1) *
         sizeof(uint32_t);
}

// A sample takes 32 loads, which are far cheaper from L1 than from shared memory.
void respond_from_l1(hessian::Filter filter, size_t step, size_t count, uint32_t *staging,
                     float *responses) {
  const size_t length = (count - 1) * step + 2 * filter.reach() + 2;
  davit_dma last = 0;
  for (const uint32_t *&row : filter.rows) {
    last = start_copy(staging, row - filter.reach(), length);
    row = staging + filter.reach();
    staging += length;
  }
  davit_dma_wait(last);
  filter.respond(step, count, responses);
}

// All PEs work on one row. Its filters read some 40 rows of sums, so rows apart would leave the RAB
// with too few slices.
void scan_octave(FastHessian job, hessian::Octave octave, uint64_t &count) {
  const size_t window_bytes = hessian::Window::floats(octave) * sizeof(float);
  const Workspace workspace(window_bytes + octave.columns * sizeof(davit_keypoint),
                            l1_share() * omp_get_max_threads() / 2);
  const hessian::Window window(job, octave, workspace.at<float>());
  auto *found = workspace.at<davit_keypoint>(window_bytes); // by column; a sign of 0 is none
  for (size_t column = 0; column < octave.columns; ++column)
    found[column].sign = 0;
  const size_t share = l1_share(), samples = piece / octave.step;
#pragma omp parallel firstprivate(job, octave, window, found)
  {
    const Workspace staging(staging_bytes(octave), share);
    const size_t pe = omp_get_thread_num(), pes = omp_get_num_threads();
    const size_t begin = octave.columns * pe / pes, end = octave.columns * (pe + 1) / pes;
    for (size_t row = 0; row < octave.rows; ++row) {
      for (size_t layer = 0; layer < hessian::layers; ++layer)
        for (size_t column = begin; column < end; column += samples)
          respond_from_l1(hessian::Filter(job, octave, layer, row, column), octave.step,
                          std::min(samples, end - column), staging.at<uint32_t>(),
                          window.responses(layer, row) + column);
      if (row < 2)
        continue;
#pragma omp barrier
      window.scan(row - 1, std::max<size_t>(begin, 1), std::min(end, octave.columns - 1),
                  [&](size_t column, const davit_keypoint &point) { found[column] = point; });
#pragma omp barrier
      // The next barrier keeps the others out of `found` until this is done.
      if (pe == 0)
        for (size_t column = 0; column < octave.columns; ++column)
          if (found[column].sign) {
            hessian::keep(job, count, found[column]);
            found[column].sign = 0;
          }
    }
  }
}

constexpr size_t group = 8; // queries that share each load of a candidate

// `queries` is transposed.
void compare(davit_neighbours (&nearest)[group], const float *queries, const float *candidate,
             size_t index, size_t length) {
  float sums[group] = {};
  for (size_t i = 0; i < length; ++i, queries += group) {
#pragma unroll
    for (size_t q = 0; q < group; ++q) {
      const float difference = queries[q] - candidate[i];
      sums[q] += difference * difference;
    }
  }
#pragma unroll
  for (size_t q = 0; q < group; ++q)
    if (sums[q] < nearest[q].second_distance)
      consider(nearest[q], index, sums[q]);
}

} // namespace

void run(FastHessian job) {
  uint64_t count = 0;
  for (size_t index = 0; index < job.octaves; ++index)
    if (const hessian::Octave octave(job, index); octave.has_interior())
      scan_octave(job, octave, count);
  *job.count = count;
}

// Candidates arrive in one buffer while those in the other are compared.
void run(Match job) {
  if (!job.query_count)
    return;
  const size_t share = l1_share();
#pragma omp parallel firstprivate(job)
  {
    const size_t floats = group * job.length;
    const Workspace workspace(3 * floats * sizeof(float), share);
    float *queries = workspace.at<float>();
    const auto buffer = [&](size_t first) { return queries + (1 + first / group % 2) * floats; };
    const auto fetch = [&](size_t first) -> davit_dma {
      if (first >= job.candidate_count)
        return 0;
      return start_copy(buffer(first), job.candidates + first * job.length,
                        std::min(group, job.candidate_count - first) * job.length);
    };
#pragma omp for schedule(static, 1) nowait
    for (size_t query = 0; query < job.query_count; query += group) {
      const size_t count = std::min(group, job.query_count - query);
      davit_dma_wait(start_copy(buffer(0), job.queries + query * job.length, count * job.length));
      for (size_t q = 0; q < group; ++q)
        for (size_t i = 0; i < job.length; ++i)
          queries[i * group + q] = q < count ? buffer(0)[q * job.length + i] : 0;
      davit_neighbours nearest[group];
      std::fill_n(nearest, group, no_neighbours);
      davit_dma arriving = fetch(0);
      for (size_t first = 0; first < job.candidate_count; first += group) {
        davit_dma_wait(arriving);
        arriving = fetch(first + group);
        for (size_t c = 0; c < std::min(group, job.candidate_count - first); ++c)
          compare(nearest, queries, buffer(first) + c * job.length, first + c, job.length);
      }
      for (size_t q = 0; q < count; ++q)
        job.out[query + q] = nearest[q];
    }
  }
}

} // namespace davit::functions::device
