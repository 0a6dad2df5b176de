// The offloaded part. Nothing is mapped or copied: the kernels follow the host's pointers.
#include "examples/pagerank/vertex.hpp"

#include <cmath>

#pragma omp requires unified_shared_memory

namespace pagerank {
namespace {

// The ranks have converged when they change by less than this in all, well below what is printed.
constexpr double tolerance = 1e-11;

Fixed times(Fixed a, Fixed b) { return Fixed(static_cast<unsigned __int128>(a) * b / one); }

// Returns the part of the rank that has no edge to leave by.
Fixed set_rank(Vertex &vertex, Fixed rank, unsigned side) {
  vertex.rank = rank;
  if (vertex.out_degree == 0)
    return rank;
  vertex.share[side] = rank / vertex.out_degree;
  return 0;
}

} // namespace

void rank(Vertex *vertices, size_t count, double damping, uint64_t iterations) {
  const bool converges = iterations == 0;
  // Each iteration shrinks the change by the damping factor or more, whatever the graph.
  if (converges)
    iterations = 1 + uint64_t(std::log(tolerance / 2) / std::log(damping));
  const auto follow = Fixed(damping * double(one));

  Fixed dangling = 0;
  for (size_t i = 0; i < count; ++i)
    dangling += set_rank(vertices[i], one / count, 0);

  for (uint64_t iteration = 0; iteration < iterations; ++iteration) {
    const unsigned side = iteration % 2;
    const Fixed base = (one - follow + times(follow, dangling)) / count;
    Fixed change = 0;
    dangling = 0;

#pragma omp target teams distribute parallel for reduction(+ : change, dangling)
    for (size_t i = 0; i < count; ++i) {
      Vertex &vertex = vertices[i];
      Fixed inflow = 0;
      for (uint32_t edge = 0; edge < vertex.in_degree; ++edge)
        inflow += vertex.predecessors[edge]->share[side];
      const Fixed next = base + times(follow, inflow);
      change += next > vertex.rank ? next - vertex.rank : vertex.rank - next;
      dangling += set_rank(vertex, next, 1 - side);
    }

    if (converges && double(change) < tolerance * double(one))
      break;
  }
}

} // namespace pagerank
