// Ordinary C++ in target regions and portable functions, on objects that the host built.
#include "tests/openmp/programs/check.h"

#include <algorithm>
#include <atomic>
#include <barrier>
#include <complex>
#include <condition_variable>
#include <davit/davit.h>
#include <functional>
#include <future>
#include <latch>
#include <map>
#include <memory>
#include <mutex>
#include <semaphore>
#include <shared_mutex>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#pragma omp requires unified_shared_memory

namespace {

struct Shape {
  virtual ~Shape() = default;
  [[nodiscard]] virtual int area() const = 0;
};
struct Square : Shape {
  explicit Square(int length) : side(length) {}
  [[nodiscard]] int area() const override { return side * side; }
  int side;
};
struct Cube : Square {
  using Square::Square;
  [[nodiscard]] int area() const override { return 6 * Square::area(); }
};

int global = 1;
int thread_number() { return omp_get_thread_num(); }

void host_objects_work_in_a_region() {
  std::vector<std::unique_ptr<Shape>> shapes;
  std::map<int, std::string> names;
  for (int side = 0; side < 20; ++side) {
    shapes.emplace_back(side % 2 ? new Cube(side) : new Square(side));
    names[side] = std::string(side * 3, 'x');
  }
  const std::function<int(int)> twice = [factor = 2](int value) { return factor * value; };
  int (*volatile own_pointer)() = thread_number;
  int (*volatile library_pointer)() = omp_get_thread_num;
  int area = 0, letters = 0, cubes = 0;
  global = 7;
#pragma omp target teams distribute parallel for reduction(+ : area, letters, cubes)
  for (int index = 0; index < 20; ++index) {
    area += twice(shapes[index]->area());
    letters += static_cast<int>((names.at(index) + "y").size()) * global;
    cubes += dynamic_cast<Cube *>(shapes[index].get()) != nullptr;
    CHECK(own_pointer() == omp_get_thread_num() && library_pointer() == omp_get_thread_num());
  }
  CHECK(area == 2 * (1140 + 6 * 1330) && letters == 7 * 590 && cubes == 10);

  Shape *made = nullptr;
#pragma omp target map(made, global)
  {
    made = new Cube(global++);
    names.erase(names.begin(), names.find(19));
    names[-1] = "from the kernel";
  }
  CHECK(made->area() == 294 && global == 8 && names.size() == 2 && names[-1] == "from the kernel");
  delete made;
}

using Complex = std::complex<double>;
#pragma omp declare reduction(+ : Complex : omp_out += omp_in)
#pragma omp declare reduction(                                                                     \
        join : std::vector<int> : omp_out.insert(omp_out.end(), omp_in.begin(), omp_in.end()))

DAVIT_PORTABLE std::vector<int> classes_reduce(int count) {
  std::vector<int> evens;
  Complex roots;
#pragma omp parallel for schedule(dynamic, 3) reduction(join : evens) reduction(+ : roots)
  for (int index = 0; index < count; ++index) {
    if (index % 2 == 0)
      evens.push_back(index);
    roots += std::exp(Complex(0, 2 * M_PI * index / count)) * Complex(1, 1);
  }
  CHECK(std::abs(roots) < 1e-9);
  std::sort(evens.begin(), evens.end(), [](int a, int b) { return a > b; });
  return evens;
}

// The process has had one thread so far, in which case the library counts without atomics.
DAVIT_PORTABLE void references_are_counted_exactly(const std::vector<std::shared_ptr<int>> &all) {
#pragma omp parallel
  {
    const std::vector<std::shared_ptr<int>> copies = all; // NOLINT(performance-*): is the test
#pragma omp barrier
    for (const auto &copy : copies)
      CHECK(copy.use_count() == omp_get_num_threads() + 1);
#pragma omp barrier
  }
}

DAVIT_PORTABLE void tasks_construct_and_destroy_their_copies() {
  auto token = std::make_shared<int>(5);
  std::atomic<int> sum = 0;
#pragma omp parallel num_threads(3)
#pragma omp single
  {
#pragma omp task firstprivate(token)
    sum += *token;
#pragma omp taskloop firstprivate(token) num_tasks(4)
    for (int index = 0; index < 8; ++index)
      sum += *token;
  }
  CHECK(sum == 45 && token.use_count() == 1);
}

DAVIT_PORTABLE void each_thread_catches_its_own_exception() {
#pragma omp parallel num_threads(4)
  {
    const std::string name = std::to_string(omp_get_thread_num());
    int caught = 0;
    try {
      try {
        throw std::runtime_error(name);
      } catch (...) {
        dawdle(100);
        throw;
      }
    } catch (const std::exception &error) {
      caught += error.what() == name;
    }
    try {
      caught -= std::vector<int>().at(3);
    } catch (const std::out_of_range &) {
      ++caught;
    }
    CHECK(caught == 2 && std::uncaught_exceptions() == 0);
  }
}

std::atomic<int> attempts;

int slow_static() {
  static const int value = [] {
    dawdle(200);
    if (++attempts == 1)
      throw std::runtime_error("the next caller tries again");
    return 42;
  }();
  return value;
}

std::string &string_of_this_thread() {
  thread_local std::string own = "a string that is too long to be stored in place";
  return own;
}

DAVIT_PORTABLE void statics_are_initialised_once() {
  std::once_flag flag;
  int calls = 0;
#pragma omp parallel num_threads(4)
  {
    try {
      CHECK(slow_static() == 42);
    } catch (const std::runtime_error &) {
      CHECK(slow_static() == 42);
    }
    dawdle(omp_get_thread_num() == 0 ? 500 : 0);
    std::call_once(flag, [&] { dawdle(200), ++calls; });
    std::string &own = string_of_this_thread();
    own[0] = static_cast<char>(omp_get_thread_num());
#pragma omp barrier
    CHECK(calls == 1 && own[0] == omp_get_thread_num());
  }
}

DAVIT_PORTABLE void the_standard_waits_make_progress() {
  std::mutex mutex;
  std::recursive_mutex recursive;
  std::shared_mutex shared;
  std::condition_variable changed;
  std::atomic<int> ticket = 0;
  int turn = 0;
  volatile int low = 0, high = 0;
#pragma omp parallel num_threads(4)
  {
    const int self = omp_get_thread_num(), last = omp_get_num_threads() - 1;
    {
      std::unique_lock lock(mutex);
      changed.wait(lock, [&] { return turn == last - self; });
      ++turn;
      changed.notify_all();
      CHECK(!changed.wait_for(lock, std::chrono::microseconds(5), [] { return false; }));
    }
    for (int seen = ticket; seen != last - self; seen = ticket)
      ticket.wait(seen);
    ++ticket;
    ticket.notify_all();
    for (int round = 0; round < 5; ++round) {
      {
        const std::scoped_lock outer(recursive);
        const std::scoped_lock inner(recursive, shared);
        low = low + 1, dawdle(20), high = high + 1;
      }
      const std::shared_lock reader(shared);
      CHECK(low == high);
    }
#pragma omp barrier
    CHECK(turn == last + 1 && high == 5 * (last + 1));
  }
}

DAVIT_PORTABLE void futures_latches_and_barriers_make_progress() {
  using namespace std::chrono_literals;
  std::promise<int> answer, never;
  const std::shared_future<int> answered = answer.get_future().share();
  const std::future<int> pending = never.get_future();
  std::counting_semaphore<8> tokens(0);
  std::unique_ptr<std::latch> arrived;
  std::unique_ptr<std::barrier<>> barrier;
  auto latest = std::make_shared<int>(0);
#pragma omp parallel num_threads(4)
  {
    const int self = omp_get_thread_num(), size = omp_get_num_threads();
#pragma omp single
    arrived = std::make_unique<std::latch>(size), barrier = std::make_unique<std::barrier<>>(size);
    if (self == size - 1) {
      dawdle(2000);
      answer.set_value(42);
      dawdle(2000);
      tokens.release(size);
    }
    CHECK(answered.get() == 42);
    tokens.acquire();
    CHECK(pending.wait_for(5us) == std::future_status::timeout);
    CHECK(pending.wait_until(std::chrono::system_clock::now() + 5us) ==
          std::future_status::timeout);
    arrived->arrive_and_wait();
    for (auto seen = std::atomic_load(&latest);
         !std::atomic_compare_exchange_weak(&latest, &seen, std::make_shared<int>(*seen + 1));)
      ;
    barrier->arrive_and_wait();
    CHECK(*std::atomic_load(&latest) == size);
  }
}

DAVIT_PORTABLE int trade_with_host(std::promise<int> &question, std::future<int> &answer) {
  question.set_value(20);
  return answer.get();
}

void futures_pass_between_a_kernel_and_a_host_thread() {
  std::promise<int> question;
  auto answer = std::async(std::launch::async,
                           [asked = question.get_future()]() mutable { return asked.get() + 1; });
  CHECK(trade_with_host(question, answer) == 21);
  std::promise<int> second_question, second_answer;
  std::future<int> asked = second_question.get_future(), answered = second_answer.get_future();
  const std::jthread host([&] { second_answer.set_value(asked.get() + 2); });
  CHECK(trade_with_host(second_question, answered) == 22);
}

} // namespace

int main() {
  std::vector<std::shared_ptr<int>> pointers;
  std::vector<std::vector<char>> gaps; // one count a page, so that PEs miss as they count
  for (int index = 0; index < 80; ++index) {
    pointers.push_back(std::make_shared<int>(index));
    gaps.emplace_back(4096);
  }
  references_are_counted_exactly(pointers);
  CHECK(std::ranges::all_of(pointers, [](const auto &one) { return one.use_count() == 1; }));

  host_objects_work_in_a_region();
  const std::vector<int> evens = classes_reduce(100);
  CHECK(evens.size() == 50 && evens.front() == 98 && evens.back() == 0);
  tasks_construct_and_destroy_their_copies();
  each_thread_catches_its_own_exception();
  statics_are_initialised_once();
  CHECK(slow_static() == 42 && attempts == 2);
  the_standard_waits_make_progress();
  futures_latches_and_barriers_make_progress();
  futures_pass_between_a_kernel_and_a_host_thread();
#pragma omp target
  printf("%s\n", "passed");
}
