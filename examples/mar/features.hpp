// Finds, describes and matches interest points. A job that fails throws std::runtime_error.
#pragma once

#include "examples/mar/image.hpp"

#include <complex>

namespace mar {

using Point = std::complex<float>; // x + iy, with y downwards

struct Features {
  static constexpr size_t length = 64;

  std::vector<Point> positions;
  std::vector<Point> frames;      // each point's scale and orientation, as length and angle
  std::vector<float> descriptors; // `length` for each point
};

// Keeps the strongest `most` points.
Features find_features(const Image &image, size_t most);

struct Pair {
  Point query, candidate;
  Point turn; // from the candidate's frame to the query's
};

// The query's points that have one clearly nearest point in the candidate, and are its nearest.
std::vector<Pair> match_features(const Features &query, const Features &candidate);

} // namespace mar
