// The results agree with sources outside Davit: OpenCV, NIST and the detector's own definition.
#include "tests/functions/nist.hpp"
#include "tests/functions/opencv.hpp"
#include "tests/functions/samples.hpp"
#include "tests/support/catch.hpp"

#include <algorithm>

using namespace davit::test;
using namespace davit::functions;

TEST_CASE("blur gives the same bits as OpenCV") {
  for (const auto &[width, height] : {std::pair<size_t, size_t>{333, 251}, {31, 7}, {64, 2}})
    for (const size_t size : {1, 3, 5, 7, 9, 15, 31, 127})
      for (const float sigma : {0.3F, 0.8F, 1.0F, 1.6F, 4.0F, 25.0F}) {
        CAPTURE(width, height, size, sigma);
        const Bytes in = random_bytes(width * height);
        CHECK(compare_outputs<uint8_t>(
                  in.size(),
                  [&](uint8_t *out) {
                    return davit_gaussian_blur(out, in.data(), width, height, size, sigma);
                  },
                  [&](uint8_t *out) {
                    opencv::run(Blur{out, in.data(), width, height, size, sigma});
                  }) == -1);
      }
}

TEST_CASE("the integral image gives the same bits as OpenCV") {
  for (const auto &[width, height] : {std::pair<size_t, size_t>{333, 251}, {1921, 1081}, {3, 1}}) {
    const Bytes in = random_bytes(width * height);
    CHECK(compare_outputs<uint32_t>(
              (width + 1) * (height + 1),
              [&](uint32_t *out) { return davit_integral(out, in.data(), width, height); },
              [&](uint32_t *out) { opencv::run(Integral{out, in.data(), width, height}); }) == -1);
  }
}

TEST_CASE("match picks the same neighbours as OpenCV") {
  constexpr size_t count = 301, length = 64;
  const Floats queries = random_floats(count * length, 1), known = random_floats(503 * length, 2);
  std::vector<davit_neighbours> ours(count), theirs(count);
  REQUIRE(davit_match(ours.data(), queries.data(), count, known.data(), 503, length) == DAVIT_OK);
  opencv::run(Match{theirs.data(), queries.data(), count, known.data(), 503, length});
  for (size_t i = 0; i < count; ++i) {
    REQUIRE(ours[i].best == theirs[i].best);
    REQUIRE(ours[i].second == theirs[i].second);
    REQUIRE(std::abs(ours[i].best_distance / theirs[i].best_distance - 1) < 1e-5);
    REQUIRE(std::abs(ours[i].second_distance / theirs[i].second_distance - 1) < 1e-5);
  }
}

TEST_CASE("convolving one plane agrees with OpenCV's filter2D") {
  const Floats in = random_floats(97 * 61), weights = random_floats(25, 2), bias{0.25F};
  Floats ours(in.size()), theirs(in.size());
  REQUIRE(davit_convolve(ours.data(), in.data(), weights.data(), bias.data(), 97, 61, 1, 1, 5, 1, 2,
                         DAVIT_LINEAR) == DAVIT_OK);
  opencv::run(
      Convolve{theirs.data(), in.data(), weights.data(), bias.data(), 97, 61, 1, 1, 5, 1, 2, 0});
  CHECK(std::ranges::equal(ours, theirs, [](float a, float b) { return std::abs(a - b) < 1e-5; }));
}

TEST_CASE("the reference AES gives the NIST vectors") {
  const Bytes iv = nist::from_hex(nist::iv);
  for (const nist::Example &example : nist::examples) {
    const Bytes key = nist::from_hex(example.key);
    Bytes text = nist::from_hex(nist::plain);
    AesCbc job{text.data(), text.data(), text.size(), key.data(), key.size(), iv.data(), 0};
    reference::run(job);
    CHECK(text == nist::from_hex(example.cipher));
    job.direction = DAVIT_DECRYPT;
    reference::run(job);
    CHECK(text == nist::from_hex(nist::plain));
  }
}

TEST_CASE("the reference SGEMM scales both terms") {
  const Floats a{1, 2, 3, 4, 5, 6}, b{1, 0, 9, 0, 1, 9, 2, 2};
  Floats c{1, 1, 1, 1};
  reference::run(Sgemm{2, 2, 3, 2, a.data(), 3, b.data(), 3, 10, c.data(), 2});
  CHECK(c == Floats{24, 26, 42, 44});
}

namespace {

constexpr size_t side = 300;

davit_keypoint strongest_point(float x, float y, float sigma, float contrast) {
  Bytes image(side * side);
  for (size_t row = 0; row < side; ++row)
    for (size_t column = 0; column < side; ++column) {
      const float distance = std::hypot(column - x, row - y) / sigma;
      image[row * side + column] = std::lround(128 + contrast * std::exp(-distance * distance / 2));
    }
  const auto sums = integral_of(image, side, side);
  std::vector<davit_keypoint> points(100);
  uint64_t count = 0;
  REQUIRE(davit_fast_hessian(points.data(), 100, &count, sums.data(), side, side, 4, 1) ==
          DAVIT_OK);
  REQUIRE(count > 0);
  return std::ranges::max(points, {}, &davit_keypoint::response);
}

} // namespace

TEST_CASE("the detector finds a blob's centre between pixels, and its sign") {
  for (const float sigma : {3.0F, 6.0F, 12.0F})
    for (const float contrast : {-100.0F, 100.0F}) {
      CAPTURE(sigma, contrast);
      const davit_keypoint point = strongest_point(140.3F, 155.6F, sigma, contrast);
      CHECK(std::hypot(point.x - 140.3F, point.y - 155.6F) < 0.05F * sigma);
      CHECK(point.sign == (contrast < 0 ? 1 : -1));
    }
}

TEST_CASE("a blob twice as large has twice the scale and a like response") {
  for (const float sigma : {3.0F, 4.0F, 6.0F}) {
    CAPTURE(sigma);
    const davit_keypoint small = strongest_point(150.2F, 150.1F, sigma, 100);
    const davit_keypoint large = strongest_point(150.2F, 150.1F, 2 * sigma, 100);
    CHECK(std::abs(large.scale / small.scale - 2) < 0.3F);
    CHECK(std::abs(large.response / small.response - 1) < 0.3F);
  }
}
