// Tells true matches from chance ones: they agree on where the picture lies in the query.
#pragma once

#include "examples/mar/features.hpp"

namespace mar {

// A rotation, a scale and a shift that take the candidate's points to the query's.
struct Pose {
  Point turn = 1, shift = 0;
  std::vector<Pair> support;

  Point operator()(Point candidate) const { return turn * candidate + shift; }
};

// The pose with the most pairs within `tolerance` pixels of it. The same pairs give the same pose.
Pose find_pose(const std::vector<Pair> &pairs, float tolerance);

// The query beside the candidate, with a line for each pair and the candidate's outline.
Image draw_matches(const Image &query, const Image &candidate, const Pose &pose);

} // namespace mar
