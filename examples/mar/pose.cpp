#include "examples/mar/pose.hpp"

#include <algorithm>
#include <array>
#include <random>

namespace mar {
namespace {

// By least squares.
Pose fit(const std::vector<Pair> &pairs) {
  Point query = 0, candidate = 0, covariance = 0;
  for (const Pair &pair : pairs) {
    query += pair.query / static_cast<float>(pairs.size());
    candidate += pair.candidate / static_cast<float>(pairs.size());
  }
  float variance = 0;
  for (const Pair &pair : pairs) {
    covariance += (pair.query - query) * std::conj(pair.candidate - candidate);
    variance += std::norm(pair.candidate - candidate);
  }
  const Point turn = variance > 0 ? covariance / variance : 1;
  return {turn, query - turn * candidate, {}};
}

// A pair's own scale and orientation must roughly agree as well, which chance seldom does.
Pose with_support(Pose pose, const std::vector<Pair> &pairs, float tolerance) {
  for (const Pair &pair : pairs)
    if (std::norm(pose(pair.candidate) - pair.query) < tolerance * tolerance &&
        std::abs(pair.turn - pose.turn) < 0.5F * std::abs(pose.turn))
      pose.support.push_back(pair);
  return pose;
}

using Colour = std::array<uint8_t, 3>;

// Draws nothing right of `limit`.
void draw_line(Image &image, Point from, Point to, Colour colour, size_t limit) {
  const long steps = std::lround(std::abs(to - from)) + 1;
  for (long step = 0; step <= steps; ++step) {
    const Point at = from + (to - from) * (static_cast<float>(step) / static_cast<float>(steps));
    const size_t x = std::lround(at.real()), y = std::lround(at.imag());
    if (x < limit && y < image.height)
      std::ranges::copy(colour, &image.rgb[3 * (y * image.width + x)]);
  }
}

} // namespace

Pose find_pose(const std::vector<Pair> &pairs, float tolerance) {
  Pose best;
  std::mt19937 random; // NOLINT(bugprone-random-generator-seed): results must repeat
  for (int trial = 0; trial < 2000 && pairs.size() >= 2; ++trial) {
    const std::vector<Pair> two{pairs[random() % pairs.size()], pairs[random() % pairs.size()]};
    if (Pose pose = with_support(fit(two), pairs, tolerance);
        pose.support.size() > best.support.size())
      best = std::move(pose);
  }
  return best.support.size() < 2 ? best : with_support(fit(best.support), pairs, tolerance);
}

Image draw_matches(const Image &query, const Image &candidate, const Pose &pose) {
  Image picture{query.width + candidate.width, std::max(query.height, candidate.height), {}};
  picture.rgb.resize(3 * picture.width * picture.height);
  const auto paste = [&](const Image &image, size_t left) {
    for (size_t y = 0; y < image.height; ++y)
      std::copy_n(&image.rgb[3 * y * image.width], 3 * image.width,
                  &picture.rgb[3 * (y * picture.width + left)]);
  };
  paste(query, 0);
  paste(candidate, query.width);

  constexpr size_t most_lines = 60; // more would hide the pictures
  for (size_t i = 0; i < pose.support.size(); i += pose.support.size() / most_lines + 1)
    draw_line(picture, pose.support[i].query, pose.support[i].candidate + Point(query.width),
              {0, 255, 0}, picture.width);
  const std::array corners{Point(0, 0), Point(candidate.width, 0),
                           Point(candidate.width, candidate.height), Point(0, candidate.height)};
  for (size_t i = 0; i < corners.size(); ++i)
    draw_line(picture, pose(corners[i]), pose(corners[(i + 1) % 4]), {255, 0, 0}, query.width);
  return picture;
}

} // namespace mar
