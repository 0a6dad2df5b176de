// As in the HiPPAI paper, the integral image, the detector and the matching are offloaded, and the
// descriptors are worked out on the host. They are those of Bay, Tuytelaars and Van Gool.
#include "examples/mar/features.hpp"

#include <davit/davit.hpp>
#include <davit/functions.h>

#include <algorithm>
#include <array>
#include <map>
#include <numbers>

namespace mar {
namespace {

class IntegralImage {
public:
  explicit IntegralImage(const Image &image)
      : width_(image.width), height_(image.height), sums_((width_ + 1) * (height_ + 1)) {
    davit::check(davit_integral(sums_.data(), image.grey().data(), width_, height_));
  }

  std::vector<davit_keypoint> detect() const {
    constexpr size_t octaves = 4;
    constexpr float threshold = 4; // low, so that a dim picture has points too
    std::vector<davit_keypoint> points;
    uint64_t count = width_ * height_ / 32 + 1;
    while (count > points.size()) {
      points.resize(count);
      davit::check(davit_fast_hessian(points.data(), points.size(), &count, sums_.data(), width_,
                                      height_, octaves, threshold));
    }
    points.resize(count);
    return points;
  }

  // The responses of the two Haar wavelets of side 2 * `reach`; 0 where they leave the image.
  Point gradient(Point at, long reach) const {
    const long x = std::lround(at.real() + 0.5F), y = std::lround(at.imag() + 0.5F);
    if (x < reach || y < reach || x + reach > static_cast<long>(width_) ||
        y + reach > static_cast<long>(height_))
      return 0;
    const auto sum = [&](long i, long j) {
      return sums_[(y + j * reach) * (width_ + 1) + x + i * reach];
    };
    const auto quarter = [&](long i, long j) {
      return static_cast<float>(sum(i + 1, j + 1) - sum(i, j + 1) - sum(i + 1, j) + sum(i, j));
    };
    const float falling = quarter(0, 0) - quarter(-1, -1), rising = quarter(0, -1) - quarter(-1, 0);
    return {falling + rising, falling - rising};
  }

private:
  size_t width_, height_;
  std::vector<uint32_t> sums_;
};

float bell(Point offset, float sigma) { return std::exp(-std::norm(offset) / (2 * sigma * sigma)); }

// The direction of the greatest sum of gradients within any sixth of a turn, as a unit vector.
Point orientation(const IntegralImage &image, Point centre, float scale) {
  constexpr int bins = 72, radius = 6;
  std::array<Point, bins> sums{};
  for (int y = -radius; y <= radius; ++y)
    for (int x = -radius; x <= radius; ++x)
      if (const Point offset(x, y); std::norm(offset) < radius * radius) {
        const Point gradient = image.gradient(centre + offset * scale, std::lround(2 * scale));
        const float turns = std::arg(gradient) / (2 * std::numbers::pi_v<float>);
        sums[std::lround((turns + 1) * bins) % bins] += gradient * bell(offset, 2.5F);
      }
  Point best = 0;
  for (int first = 0; first < bins; ++first) {
    Point sum = 0;
    for (int bin = first; bin < first + bins / 6; ++bin)
      sum += sums[bin % bins];
    if (std::norm(sum) > std::norm(best))
      best = sum;
  }
  return std::polar(1.0F, std::arg(best));
}

// Sums gradients, and their sizes, over 4 by 4 cells of 5 by 5 samples in the point's own frame.
std::array<float, Features::length> describe(const IntegralImage &image, Point centre,
                                             Point frame) {
  const float scale = std::abs(frame);
  const Point unturn = std::conj(frame) / scale;
  std::array<float, Features::length> descriptor{};
  for (int y = 0; y < 20; ++y)
    for (int x = 0; x < 20; ++x) {
      const Point offset(x - 9.5F, y - 9.5F);
      const Point gradient =
          image.gradient(centre + offset * frame, std::lround(scale)) * unturn * bell(offset, 6.6F);
      float *cell = &descriptor[4 * (y / 5 * 4 + x / 5)];
      cell[0] += gradient.real();
      cell[1] += gradient.imag();
      cell[2] += std::abs(gradient.real());
      cell[3] += std::abs(gradient.imag());
    }
  float squares = 0;
  for (const float value : descriptor)
    squares += value * value;
  for (float &value : descriptor)
    value = squares > 0 ? value / std::sqrt(squares) : 0;
  return descriptor;
}

} // namespace

Features find_features(const Image &image, size_t most) {
  const IntegralImage integral(image);
  std::vector<davit_keypoint> points = integral.detect();
  std::ranges::sort(points, std::greater(), &davit_keypoint::response);
  points.resize(std::min(most, points.size()));
  Features features;
  for (const davit_keypoint &point : points) {
    const Point centre(point.x, point.y);
    const Point frame = point.scale * orientation(integral, centre, point.scale);
    const auto descriptor = describe(integral, centre, frame);
    features.positions.push_back(centre);
    features.frames.push_back(frame);
    features.descriptors.insert(features.descriptors.end(), descriptor.begin(), descriptor.end());
  }
  return features;
}

std::vector<Pair> match_features(const Features &query, const Features &candidate) {
  std::vector<davit_neighbours> nearest(query.positions.size());
  davit::check(davit_match(nearest.data(), query.descriptors.data(), nearest.size(),
                           candidate.descriptors.data(), candidate.positions.size(),
                           Features::length));
  constexpr float ratio = 0.8F; // Lowe's; the distances are squared
  std::map<uint32_t, size_t> claims;
  for (size_t i = 0; i < nearest.size(); ++i)
    if (nearest[i].best_distance < ratio * ratio * nearest[i].second_distance) {
      size_t &claimant = claims.try_emplace(nearest[i].best, i).first->second;
      if (nearest[i].best_distance < nearest[claimant].best_distance)
        claimant = i;
    }
  std::vector<Pair> pairs;
  pairs.reserve(claims.size());
  for (const auto &[theirs, ours] : claims)
    pairs.push_back({query.positions[ours], candidate.positions[theirs],
                     query.frames[ours] / candidate.frames[theirs]});
  return pairs;
}

} // namespace mar
