// Many small shapes, to reach each remainder of a vector, a tile and a team.
#include "tests/functions/samples.hpp"
#include "tests/support/catch.hpp"

using namespace davit::test;

TEST_CASE("each small shape gives the reference's results", "[shapes]") {
  for (size_t n = 1; n <= 70; ++n) {
    CAPTURE(n);
    CHECK(blur_differs(n + 20, n % 11 + 1, n % 6 * 2 + 1, 1.7F) == -1);
    CHECK(integral_differs(n, n * 7 % 23) == -1);
    CHECK(match_differs(n, n * 5 % 19, n % 9) == -1);
    CHECK(max_pool_differs(n + 4, n % 7 + 4, n % 3 + 1, n % 4 + 1, n % 5 + 1) == -1);
    CHECK(convolve_differs({n + 4, n % 6 + 5, n % 2 + 1, n % 7 + 1, n % 5 + 1, n % 4 + 1, n % 3},
                           n % 2) == -1);
    CHECK(sgemm_errors(n * 3 % 37, n, n * 11 % 41, n % 3, 1, 1) == 0);
  }
}

TEST_CASE("the detector gives the reference's points in a wide image, and in five octaves",
          "[shapes]") {
  for (const auto &[width, height] : {std::pair<size_t, size_t>{2100, 34}, {430, 425}}) {
    const Detection found = detect(width, height, DAVIT_HESSIAN_MAX_OCTAVES, 5000);
    CHECK(found.difference == -1);
    CHECK(found.count == found.expected_count);
    CHECK(found.count > 20);
  }
}
