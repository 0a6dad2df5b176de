// The graph as the kernels see it: the host's own heap, linked by pointers.
#pragma once

#include <cstddef>
#include <cstdint>

namespace pagerank {

// Ranks are fixed-point numbers. PEs need no FPU for them, and their sums do not depend on the
// order of the terms, so every back end and thread count gives the same bits.
using Fixed = uint64_t;
constexpr Fixed one = Fixed{1} << 62;

struct Vertex {
  Vertex **predecessors;
  uint32_t in_degree, out_degree;
  Fixed rank;
  Fixed share[2]; // what each successor gets; one is read while the other is written
};

// Ranks the vertices in target regions, one for each iteration. With `iterations` of 0 it goes on
// until the ranks have converged. 0 <= damping < 1.
void rank(Vertex *vertices, size_t count, double damping, uint64_t iterations);

} // namespace pagerank
