// Jobs that are large enough to be shared among threads, and extreme values.
#include "tests/functions/samples.hpp"
#include "tests/support/catch.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <future>
#include <thread>

using namespace davit::test;

TEST_CASE("jobs that several threads share give the reference's results") {
  CHECK(blur_differs(1301, 700, 5, 1.2F) == -1);
  CHECK(integral_differs(1030, 1024) == -1);
  CHECK(integral_differs(70, 20'001) == -1);
  CHECK(integral_differs(40'000, 30) == -1);
  CHECK(convolve_differs({227, 227, 3, 70, 11, 4, 0}, DAVIT_RELU) == -1);
  CHECK(convolve_differs({640, 480, 1, 1, 3, 1, 1}, DAVIT_LINEAR) == -1);
  CHECK(max_pool_differs(111, 111, 64, 3, 2) == -1);
  CHECK(match_differs(333, 401, 64) == -1);
  CHECK(sgemm_errors(150, 170, 130, 5, 1.5F, -1) == 0);
  const Detection found = detect(640, 480, DAVIT_HESSIAN_MAX_OCTAVES, 20'000);
  CHECK(found.difference == -1);
  CHECK(found.count == found.expected_count);
}

TEST_CASE("a box's sum is right after the integral image has wrapped") {
  constexpr size_t side = 4200, pitch = side + 1;
  const Bytes white(side * side, 255);
  std::vector<uint32_t> sums(pitch * pitch);
  REQUIRE(davit_integral(sums.data(), white.data(), side, side) == DAVIT_OK);
  CHECK(sums.back() == static_cast<uint32_t>(255 * side * side));
  const uint32_t *end = &sums.back(), *above = end - 500 * pitch;
  CHECK(end[0] - end[-500] - above[0] + above[-500] == 255 * 500 * 500);
}

TEST_CASE("blur keeps a white image white") {
  const Bytes white(100 * 10, 255);
  for (size_t size = 1; size <= DAVIT_BLUR_MAX_SIZE; size += 2)
    for (const float sigma : {1e-30F, 1.0F, 1e30F}) {
      Bytes out(white.size());
      REQUIRE(davit_gaussian_blur(out.data(), white.data(), 100, 10, size, sigma) == DAVIT_OK);
      REQUIRE(out == white);
    }
}

TEST_CASE("other calling threads and a forked child get the same results") {
  const auto works = [] {
    return blur_differs(900, 700, 5, 1) == -1 && match_differs(200, 200, 64) == -1;
  };
  std::vector<std::future<bool>> callers(4);
  for (auto &caller : callers)
    caller = std::async(std::launch::async, works);
  for (auto &caller : callers)
    CHECK(caller.get());
  const pid_t child = fork();
  if (child == 0)
    _exit(works() ? 0 : 1);
  int status = -1;
  REQUIRE(waitpid(child, &status, 0) == child);
  CHECK(status == 0);
}

TEST_CASE("a call from a destructor, as its thread ends, writes to no freed memory") {
  static const Bytes in = random_bytes(100 * 10);
  static const auto works = [] {
    Bytes out(in.size());
    return davit_gaussian_blur(out.data(), in.data(), 100, 10, 4, 1) == DAVIT_ERROR_INVALID &&
           davit_gaussian_blur(out.data(), in.data(), 100, 10, 5, 1) == DAVIT_OK;
  };
  static bool worked = false, intact = false;
  struct Last {
    ~Last() {
      // These take over the small blocks that the thread has just freed.
      std::vector<Bytes> blocks;
      blocks.reserve(1024);
      for (size_t bytes = 1; bytes <= 1024; ++bytes)
        blocks.emplace_back(bytes, 0xa5);
      const std::vector<Bytes> before = blocks;
      worked = worked && works();
      intact = blocks == before;
    }
  };
  std::thread([] {
    thread_local const Last last;
    worked = works();
  }).join();
  CHECK(worked);
  CHECK(intact);
}
