// Shares a loop among the CPUs.
//
// This is not OpenMP, whose runtime belongs to the program: it would start a team for each calling
// thread, spin for 200 ms after each loop, and take its CPUs from a queue's pinned worker.
#pragma once

#include <algorithm>
#include <cstddef>
#include <utility>
#include <vector>

namespace davit::functions::software {

// The first number in OMP_NUM_THREADS, as for OpenBLAS, or else the process's CPUs.
size_t thread_count();

void share(size_t items, size_t grain, void (*call)(const void *, size_t, size_t),
           const void *body);

// Calls `body(begin, end)` for ranges that cover `items`, and returns when all are done. `cost` is
// a rough time for one item, in nanoseconds. A short loop stays on the calling thread, as does one
// that finds the pool busy. Rethrows what `body` throws.
template <class Body> void parallel_for(size_t items, size_t cost, const Body &body) {
  constexpr size_t worth_a_wake = 100'000, per_range = 20'000;
  cost = std::max<size_t>(cost, 1);
  if (items < 2 || items <= worth_a_wake / cost) {
    if (items)
      body(size_t{0}, items);
    return;
  }
  share(
      items, per_range / cost + 1,
      [](const void *erased, size_t begin, size_t end) {
        (*static_cast<const Body *>(erased))(begin, end);
      },
      &body);
}

// This thread's own memory, valid until it asks for the same type again. It is kept between jobs.
template <class T> T *scratch(size_t count) {
  // An exit handler or a destructor may run a job after the thread's own objects have been
  // destroyed. It then finds null here, and gets memory that is never freed.
  thread_local std::vector<T> *memory = nullptr;
  if (!memory) {
    struct Release {
      ~Release() { delete std::exchange(memory, nullptr); }
    };
    thread_local const Release release;
    memory = new std::vector<T>;
  }
  if (memory->size() < count)
    memory->resize(count);
  return memory->data();
}

} // namespace davit::functions::software
