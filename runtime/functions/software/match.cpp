// Brute-force matching. Each lane holds one query, so each distance is summed in the reference's
// order, and no lanes need adding up.
#include "runtime/functions/reference/arithmetic.hpp"
#include "runtime/functions/software/simd.hpp"
#include "runtime/functions/software/software.hpp"
#include "runtime/functions/software/threads.hpp"

namespace davit::functions::software {
namespace {

constexpr size_t group = 16; // queries that share one pass over the candidates

template <size_t lanes, size_t vectors> class Search {
public:
  DAVIT_INLINE explicit Search(const Match &job)
      : job_(job), queries_(scratch<float>(job.length * vectors * lanes)) {}

  DAVIT_INLINE void run(size_t first, size_t count) {
    for (size_t lane = 0; lane < vectors * lanes; ++lane) {
      const float *query = job_.queries + (first + std::min(lane, count - 1)) * job_.length;
      for (size_t i = 0; i < job_.length; ++i)
        queries_[i * vectors * lanes + lane] = query[i];
    }
    constexpr size_t together = 4; // enough independent sums to hide an addition's latency
    size_t candidate = 0;
    for (; candidate + together <= job_.candidate_count; candidate += together)
      compare<together>(candidate);
    for (; candidate < job_.candidate_count; ++candidate)
      compare<1>(candidate);
    for (size_t query = 0; query < count; ++query) {
      const Nearest &nearest = nearest_[query / lanes];
      const size_t lane = query % lanes;
      job_.out[first + query] = {nearest.best[lane], nearest.second[lane],
                                nearest.best_distance[lane], nearest.second_distance[lane]};
    }
  }

private:
  using Floats = Vector<float, lanes>;
  using Indices = Vector<uint32_t, lanes>;

  struct Nearest {
    Indices best = ~Indices{}, second = ~Indices{};
    Floats best_distance = Floats{} + INFINITY, second_distance = Floats{} + INFINITY;

    DAVIT_INLINE void consider(size_t candidate, const Floats &distance) {
      const Indices index = Indices{} + static_cast<uint32_t>(candidate);
      const auto is_best = distance < best_distance, is_second = distance < second_distance;
      second = is_best ? best : is_second ? index : second;
      second_distance = is_best ? best_distance : is_second ? distance : second_distance;
      best = is_best ? index : best;
      best_distance = is_best ? distance : best_distance;
    }
  };

  template <size_t count> DAVIT_INLINE void compare(size_t first) {
    const float *candidates = job_.candidates + first * job_.length;
    Floats sums[count][vectors] = {};
    for (size_t i = 0; i < job_.length; ++i)
#pragma unroll
      for (size_t c = 0; c < count; ++c)
#pragma unroll
        for (size_t v = 0; v < vectors; ++v) {
          const Floats difference =
              load<Floats>(queries_ + (i * vectors + v) * lanes) - candidates[c * job_.length + i];
          sums[c][v] += difference * difference;
        }
#pragma unroll
    for (size_t c = 0; c < count; ++c)
#pragma unroll
      for (size_t v = 0; v < vectors; ++v)
        nearest_[v].consider(first + c, sums[c][v]);
  }

  Match job_;
  float *queries_; // transposed
  std::array<Nearest, vectors> nearest_;
};

struct MatchQueries {
  template <size_t bytes> DAVIT_INLINE static void run(const Match &job, size_t begin, size_t end) {
    constexpr size_t lanes = bytes / sizeof(float);
    for (size_t first = begin; first < end; first += 2 * lanes) {
      const size_t count = std::min(2 * lanes, end - first);
      if (count > lanes)
        Search<lanes, 2>(job).run(first, count);
      else
        Search<lanes, 1>(job).run(first, count);
    }
  }
};

} // namespace

void run(const Match &job) {
  parallel_for(divide_up(job.query_count, group), job.candidate_count * job.length / 2,
               [&](size_t begin, size_t end) {
                 run_vectorised<MatchQueries>(job, begin * group,
                                              std::min(job.query_count, end * group));
               });
}

} // namespace davit::functions::software
