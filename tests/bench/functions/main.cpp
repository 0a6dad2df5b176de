// The software versions of the standard functions, beside OpenCV or else the reference loops.
#include "tests/functions/opencv.hpp"
#include "tests/functions/samples.hpp"

#include <davit/davit.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <functional>

using namespace davit::functions;
using namespace davit::test;

namespace {

using Run = std::function<void()>;

// The mean over at least 10 ms of calls.
double microseconds(const Run &run) {
  const auto start = std::chrono::steady_clock::now();
  for (int calls = 1;; ++calls) {
    run();
    const std::chrono::duration<double, std::micro> taken =
        std::chrono::steady_clock::now() - start;
    if (taken.count() > 10'000)
      return taken.count() / calls;
  }
}

// The two take turns, so that a change in the machine's load reaches both.
void compare(const std::string &name, const char *peer, const Run &ours, const Run &theirs) {
  constexpr size_t rounds = 15;
  std::array<double, rounds> our_times{}, their_times{};
  for (size_t round = 0; round < rounds; ++round) {
    our_times[round] = microseconds(ours);
    their_times[round] = microseconds(theirs);
  }
  std::ranges::sort(our_times);
  std::ranges::sort(their_times);
  const double our_time = our_times[rounds / 2], their_time = their_times[rounds / 2];
  fmt::print("{:42} {:10.1f} {:10.1f}  {:.2f}x {}\n", name, our_time, their_time,
             our_time / their_time, peer);
}

void images(size_t width, size_t height) {
  const Bytes in = random_bytes(width * height);
  Bytes out(in.size());
  for (const size_t size : {3, 5, 9, 25}) {
    const float sigma = static_cast<float>(size) / 4.5F;
    compare(
        fmt::format("blur {}x{}, {} taps", width, height, size), "OpenCV",
        [&] {
          davit::check(davit_gaussian_blur(out.data(), in.data(), width, height, size, sigma));
        },
        [&] { opencv::run(Blur{out.data(), in.data(), width, height, size, sigma}); });
  }
  std::vector<uint32_t> sums((width + 1) * (height + 1));
  compare(
      fmt::format("integral {}x{}", width, height), "OpenCV",
      [&] { davit::check(davit_integral(sums.data(), in.data(), width, height)); },
      [&] { opencv::run(Integral{sums.data(), in.data(), width, height}); });
}

void match(size_t count, size_t known) {
  const Floats queries = random_floats(count * 64, 1), candidates = random_floats(known * 64, 2);
  std::vector<davit_neighbours> out(count);
  compare(
      fmt::format("match {} against {}, 64 floats", count, known), "OpenCV",
      [&] {
        davit::check(davit_match(out.data(), queries.data(), count, candidates.data(), known, 64));
      },
      [&] { opencv::run(Match{out.data(), queries.data(), count, candidates.data(), known, 64}); });
}

template <class Job, class... Parameters>
void beside_reference(const char *name, davit_status (*function)(Parameters...),
                      std::type_identity_t<Parameters>... arguments) {
  compare(
      name, "reference", [&] { davit::check(function(arguments...)); },
      [&] { reference::run(Job{arguments...}); });
}

void others() {
  const Floats in = random_floats(640 * 480), weights = random_floats(96 * 3 * 11 * 11);
  Floats out(in.size());
  compare(
      "convolve 640x480, 5x5", "OpenCV",
      [&] {
        davit::check(davit_convolve(out.data(), in.data(), weights.data(), in.data(), 640, 480, 1,
                                    1, 5, 1, 2, DAVIT_LINEAR));
      },
      [&] {
        opencv::run(
            Convolve{out.data(), in.data(), weights.data(), in.data(), 640, 480, 1, 1, 5, 1, 2, 0});
      });
  beside_reference<Convolve>("convolve 227x227x3, 96 of 11x11, stride 4", davit_convolve,
                             out.data(), in.data(), weights.data(), in.data(), 227, 227, 3, 96, 11,
                             4, 0, DAVIT_RELU);
  beside_reference<MaxPool>("max pool 55x55x96, 3x3, stride 2", davit_max_pool, out.data(),
                            in.data(), 55, 55, 96, 3, 2);
  const auto sums = integral_of(random_bytes(640 * 480), 640, 480);
  std::vector<davit_keypoint> points(10'000);
  uint64_t count = 0;
  beside_reference<FastHessian>("fast Hessian 640x480, 4 octaves", davit_fast_hessian,
                                points.data(), points.size(), &count, sums.data(), 640, 480, 4,
                                100);
}

} // namespace

int main() {
  try {
    const davit_options options{.size = sizeof options, .backend = "host"};
    davit::check(davit_init(&options));
    fmt::print(
        "Standard functions on the host: medians of 15 rounds, each side with its default "
        "threads.\nThe target for blur, integral and match is at most 1.5x OpenCV's time.\n");
    fmt::print("{:42} {:>10} {:>10}  {}\n", "", "Davit (us)", "peer (us)", "time over the peer's");
    images(640, 480);
    images(1920, 1080);
    match(1, 5000);
    match(3, 5000);
    match(1000, 1000);
    others();
  } catch (const std::exception &error) {
    fmt::print(stderr, "davit: {}\n", error.what());
    return 1;
  }
}
