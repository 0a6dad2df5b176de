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
    for (size_t i = 0; i < job_.length; ++i) {
#pragma unroll
      for (size_t c = 0; c < count; ++c)
#pragma unroll
        for (size_t v = 0; v < vectors; ++v) {
          const Floats difference =
              load<Floats>(queries_ + (i * vectors + v) * lanes) - candidates[c * job_.length + i];
          sums[c][v] += difference * difference;
        }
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

// One or two queries would leave most lanes idle, so here each lane holds a candidate. Squares are
// worked out four elements at a time, and transposed to be added in order.
DAVIT_INLINE davit_neighbours search_alone(const Match job, const float *query) {
  using Four = Vector<float, 4>;
  using Eight = Vector<float, 8>;
  davit_neighbours nearest = no_neighbours;
  for (size_t first = 0; first < job.candidate_count; first += 8) {
    const size_t count = std::min<size_t>(8, job.candidate_count - first);
    const float *rows[8];
#pragma unroll
    for (size_t c = 0; c < 8; ++c)
      rows[c] = job.candidates + (first + std::min(c, count - 1)) * job.length;
    Eight sums{};
    size_t i = 0;
    for (; i + 4 <= job.length; i += 4) {
      const Four part = load<Four>(query + i);
      Eight squares[4], pairs[4];
#pragma unroll
      for (size_t c = 0; c < 4; ++c) {
        const Eight difference =
            __builtin_shufflevector(part, part, 0, 1, 2, 3, 4, 5, 6, 7) -
            __builtin_shufflevector(load<Four>(rows[c] + i), load<Four>(rows[c + 4] + i), 0, 1, 2,
                                    3, 4, 5, 6, 7);
        squares[c] = difference * difference;
      }
#pragma unroll
      for (size_t c = 0; c < 4; c += 2) {
        pairs[c] = __builtin_shufflevector(squares[c], squares[c + 1], 0, 8, 1, 9, 4, 12, 5, 13);
        pairs[c + 1] =
            __builtin_shufflevector(squares[c], squares[c + 1], 2, 10, 3, 11, 6, 14, 7, 15);
      }
#pragma unroll
      for (size_t half = 0; half < 2; ++half) {
        sums += __builtin_shufflevector(pairs[half], pairs[half + 2], 0, 1, 8, 9, 4, 5, 12, 13);
        sums += __builtin_shufflevector(pairs[half], pairs[half + 2], 2, 3, 10, 11, 6, 7, 14, 15);
      }
    }
    auto distances = __builtin_bit_cast(std::array<float, 8>, sums);
    for (; i < job.length; ++i)
      for (size_t c = 0; c < count; ++c)
        distances[c] += (query[i] - rows[c][i]) * (query[i] - rows[c][i]);
    for (size_t c = 0; c < count; ++c)
      if (distances[c] < nearest.second_distance)
        consider(nearest, first + c, distances[c]);
  }
  return nearest;
}

struct MatchQueries {
  template <size_t bytes> DAVIT_INLINE static void run(const Match &job, size_t begin, size_t end) {
    constexpr size_t lanes = bytes / sizeof(float);
    for (size_t first = begin; first < end; first += 2 * lanes) {
      const size_t count = std::min(2 * lanes, end - first);
      if (count > lanes)
        Search<lanes, 2>(job).run(first, count);
      else if (count > 2)
        Search<lanes, 1>(job).run(first, count);
      else
        for (size_t query = first; query < end; ++query)
          job.out[query] = search_alone(job, job.queries + query * job.length);
    }
  }
};

} // namespace

void run(const Match &given) {
  // Any number of candidates of no length tie, and the first two win.
  Match job = given;
  if (job.length == 0)
    job.candidate_count = std::min<size_t>(job.candidate_count, 2);
  parallel_for(divide_up(job.query_count, group), job.candidate_count * job.length / 2,
               [&](size_t begin, size_t end) {
                 run_vectorised<MatchQueries>(job, begin * group,
                                              std::min(job.query_count, end * group));
               });
}

} // namespace davit::functions::software
