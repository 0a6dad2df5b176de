// Timing, and the peers' figures. Each is in nanoseconds for one operation.
#pragma once

#include <algorithm>
#include <array>
#include <chrono>

namespace davit::bench {

// `run(count)` does `count` operations.
template <class Run> double time_once(long count, Run &&run) {
  auto start = std::chrono::steady_clock::now();
  run(count);
  std::chrono::duration<double, std::nano> taken = std::chrono::steady_clock::now() - start;
  return taken.count() / static_cast<double>(count);
}

constexpr size_t rounds = 15;

template <class T, class Less = std::less<>>
T median(std::array<T, rounds> samples, Less less = {}) {
  std::sort(samples.begin(), samples.end(), less);
  return samples[rounds / 2];
}

// The median of several rounds, after one to warm up.
template <class Run> double time_each(long count, Run run) {
  run(count);
  std::array<double, rounds> samples{};
  for (double &sample : samples)
    sample = time_once(count, run);
  return median(samples);
}

struct PeerTimes {
  double waited, streamed;
};

// These throw std::runtime_error if the peer does not start.
PeerTimes time_starpu();
PeerTimes time_pocl();

} // namespace davit::bench
