// Queues: order, batches, room, cancelling and callbacks. The sanitized builds run these too.
#include "tests/core/fixture.hpp"

#include <numeric>
#include <poll.h>
#include <unistd.h>

using namespace davit;
using namespace davit::test;
using namespace std::chrono_literals;

namespace {

const davit_value two_and_three[] = {{.i64 = 2}, {.i64 = 3}};

// The host, and a device for each place in which a back end may complete its tasks.
Setup any_backend() {
  std::string mode = GENERATE("host", "submit", "doorbell", "poll", "thread");
  UNSCOPED_INFO(mode);
  return mode == "host" ? Setup{} : Setup{"mock", "mock.slots=3,mock.mode=" + mode};
}

template <class Body> void in_threads(int count, Body body) {
  std::vector<std::jthread> threads;
  threads.reserve(count);
  for (int index = 0; index < count; ++index)
    threads.emplace_back(body, index);
}

using Append = Function<void(std::vector<int> *, int)>;
Append define_append() {
  return {"append", "void(ptr, i32)", [](std::vector<int> *log, int n) { log->push_back(n); }};
}

} // namespace

TEST_CASE("each job of many submitting threads gets its own result") {
  Setup setup = any_backend();
  Run run(setup);
  Add add = define_add();
  Queue queue({.depth = 4, .workers = GENERATE(1U, 3U)});
  std::atomic<int> right = 0;
  in_threads(4, [&](int thread) {
    for (int64_t round = 0; round < 40; ++round) {
      Future<int64_t> futures[5];
      for (int i = 0; i < 5; ++i)
        futures[i] = queue.submit(add, 1000 * thread + round, i);
      right += add(thread, round) == thread + round;
      for (int i = 0; i < 5; ++i)
        right += futures[i].get() == 1000 * thread + round + i &&
                 futures[i].info().backend == std::string(setup.backend);
    }
  });
  CHECK(right == 4 * 40 * 6);
}

TEST_CASE("every job runs once, however the workers sleep and the queue overflows") {
  Run run({.set = GENERATE("workers.spin_us=0", "workers.spin_us=5,workers.placement=core")});
  Function<void(int *)> bump("bump", "void(inout i32 n[1])", [](int *n) { ++*n; });
  Queue queue({.depth = GENERATE(1U, 64U),
               .workers = 2,
               .when_full = GENERATE(DAVIT_FULL_WAIT, DAVIT_FULL_OVERFLOW)});
  constexpr int each = 1000;
  std::vector<int> runs(3 * each);
  std::atomic<int> seen = 0;
  in_threads(3, [&](int thread) {
    int *mine = &runs[thread * each];
    for (int i = 0; i < each; ++i)
      queue.post(bump, mine + i);
    queue.wait(); // while the others still submit
    seen += std::count(mine, mine + each, 1);
  });
  CHECK(seen == 3 * each);
}

TEST_CASE("a pending job can be tested and waited for with a timeout") {
  Run run;
  Queue queue;
  Gate gate(queue);
  auto sum = queue.submit(define_add(), 2, 3);
  CHECK(davit_job_test(sum.handle(), nullptr) == DAVIT_PENDING);
  CHECK_FALSE(sum.wait_for(2ms));
  check_refusal(davit_job_wait(sum.handle(), 0, nullptr), DAVIT_ERROR_TIMEOUT, "still pending");
  check_refusal(davit_queue_wait(queue.handle(), 1000), DAVIT_ERROR_TIMEOUT, "still pending");
  gate.open();
  CHECK(sum.wait_for(std::chrono::hours::max()));
  CHECK(sum.ready());
  CHECK(sum.get() == 5);
}

TEST_CASE("a full queue fails or overflows to software, as its maker chose") {
  bool overflows = GENERATE(false, true);
  bool may_fall_back = GENERATE(true, false);
  Run run({.fallback = may_fall_back ? "allow" : "never"});
  Add add = define_add();
  Queue queue({.depth = 2, .when_full = overflows ? DAVIT_FULL_OVERFLOW : DAVIT_FULL_FAIL});
  Future<int64_t> first, second;
  Gate gate(queue);
  first = queue.submit(add, 1, 1);
  second = queue.submit(add, 2, 2);

  if (overflows && may_fall_back) {
    auto third = queue.submit(add, 3, 3);
    CHECK(third.ready());
    CHECK(third.get() == 6);
    CHECK(contains(third.info().reason, "queue was full"));
  } else {
    davit_job_desc desc = job_of(add.handle(), two_and_three, 2);
    davit_job job{};
    check_refusal(davit_submit(queue.handle(), &desc, &job), DAVIT_ERROR_FULL,
                  overflows ? "DAVIT_FALLBACK=never" : "deeper");
    CHECK(job.id == 0);
  }
  gate.open();
  CHECK(first.get() + second.get() == 6);
  CHECK(queue.submit(add, 4, 4).get() == 8);
}

TEST_CASE("a batch reaches the device with one doorbell") {
  Run run({"mock", "mock.mode=doorbell"});
  Queue queue;
  std::vector descs(10, job_of(define_add().handle(), two_and_three, 2));
  uint64_t before = mock_count(doorbells);
  if (GENERATE(true, false)) {
    REQUIRE_OK(davit_submit_batch(queue.handle(), descs.data(), 10, nullptr, nullptr));
  } else {
    for (auto &desc : descs) {
      desc.flags = DAVIT_JOB_DEFER;
      REQUIRE_OK(davit_submit(queue.handle(), &desc, nullptr));
    }
    REQUIRE_OK(davit_queue_doorbell(queue.handle()));
  }
  queue.wait();
  CHECK(mock_count(doorbells) - before == 2); // asking rings once too
}

TEST_CASE("a batch stops at its first bad job, and runs those before it") {
  Run run(any_backend());
  Queue queue;
  std::vector descs(3, job_of(define_add().handle(), two_and_three, 2));
  descs[1].argument_count = 1;
  davit_job jobs[3] = {};
  uint32_t submitted = 0;
  check_refusal(davit_submit_batch(queue.handle(), descs.data(), 3, jobs, &submitted),
                DAVIT_ERROR_SIGNATURE, "takes 2 arguments");
  CHECK(submitted == 1);
  CHECK(Future<int64_t>(jobs[0]).get() == 5);
}

TEST_CASE("waiting for a deferred job, or for one that follows it, rings its doorbell") {
  Run run(any_backend());
  Add add = define_add();
  Queue queue, other;
  davit_job_desc desc = job_of(add.handle(), two_and_three, 2);
  desc.flags = DAVIT_JOB_DEFER;
  davit_job job{};
  REQUIRE_OK(davit_submit(queue.handle(), &desc, &job));
  Future<int64_t> deferred(job);
  if (GENERATE(false, true))
    CHECK(other.submit_after({job}, add, 1, 1).get() == 2);
  CHECK(deferred.get() == 5);
}

TEST_CASE("jobs that another thread defers never hold up one that has rung") {
  Setup setup = any_backend();
  setup.set += ",workers.spin_us=0";
  Run run(setup);
  Add add = define_add();
  Queue queue;
  davit_job_desc deferred = job_of(add.handle(), two_and_three, 2);
  deferred.flags = DAVIT_JOB_DEFER;
  std::atomic<int> right = 0;
  in_threads(3, [&](int thread) {
    for (int i = 0; i < 200; ++i)
      right += thread == 0 ? queue.submit(add, i, 1).get() == i + 1
                           : davit_submit(queue.handle(), &deferred, nullptr) == DAVIT_OK;
  });
  CHECK(right == 600);
}

TEST_CASE("a chain of jobs keeps its order across queues, with each handle released at once") {
  Run run({"mock", "mock.mode=thread"});
  Append append = define_append();
  std::vector<int> log, expected(300);
  std::iota(expected.begin(), expected.end(), 0);
  {
    Queue queues[] = {Queue({.depth = 2, .workers = 3, .backend = "host"}), Queue(),
                      Queue({.depth = 1, .when_full = DAVIT_FULL_OVERFLOW, .backend = "host"})};
    davit_job previous{};
    for (int n : expected) {
      davit_value arguments[] = {{.pointer = &log}, {.i64 = n}};
      davit_job_desc desc = job_of(append.handle(), arguments, 2);
      davit_job before = previous;
      desc.after = &before;
      desc.after_count = n != 0;
      check(davit_submit(queues[n / 2 % 3].handle(), &desc, &previous));
      if (n != 0)
        check(davit_job_release(before));
    }
    check(davit_job_release(previous));
  }
  CHECK(log == expected);
}

TEST_CASE("an in-order queue runs one job at a time, even with workers to spare") {
  Run run;
  Append append = define_append();
  std::vector<int> log;
  Queue queue({.flags = DAVIT_QUEUE_IN_ORDER, .workers = 4});
  for (int n = 0; n < 500; ++n)
    queue.post(append, &log, n);
  queue.wait();
  CHECK(log.size() == 500);
  CHECK(std::ranges::is_sorted(log));
}

TEST_CASE("a cancelled job does not run, nor does one that follows it") {
  Run run(any_backend());
  Append append = define_append();
  std::vector<int> log;
  Queue queue;
  Gate gate(queue);
  auto first = queue.submit(append, &log, 1);
  auto second = queue.submit_after({first.handle()}, append, &log, 2);
  auto third = queue.submit(append, &log, 3);
  first.cancel();
  gate.open();
  queue.wait();
  CHECK(first.info().status == DAVIT_ERROR_CANCELLED);
  CHECK(contains(second.info().message, "did not succeed"));
  CHECK(log == std::vector{3});
}

TEST_CASE("later jobs overtake one that hangs on the device, until it is cancelled there") {
  Run run({"mock", GENERATE("mock.mode=poll", "mock.mode=thread")});
  Queue queue;
  auto hung = queue.submit(Function<void()>("hang", "void()", nullptr));
  CHECK(queue.submit(define_add(), 2, 3).get() == 5);
  CHECK(davit_queue_wait(queue.handle(), 1'000'000) == DAVIT_ERROR_TIMEOUT);
  hung.cancel();
  CHECK(contains(hung.info().message, "the mock stopped it"));
}

TEST_CASE("a job that waits for room on the device can be cancelled") {
  Run run({"mock", "mock.mode=poll,mock.slots=1"});
  Queue queue;
  auto hung = queue.submit(Function<void()>("hang", "void()", nullptr));
  auto waiting = queue.submit(define_add(), 2, 3);
  CHECK(davit_queue_wait(queue.handle(), 50'000'000) == DAVIT_ERROR_TIMEOUT);
  waiting.cancel();
  davit_job_info info{.size = sizeof info};
  davit_job_wait(waiting.handle(), 60'000'000'000, &info);
  hung.cancel();
  CHECK(info.status == DAVIT_ERROR_CANCELLED);
  CHECK(std::string(info.backend).empty());
}

TEST_CASE("a callback has run before the wait returns, and may submit but not wait") {
  Run run(any_backend());
  Queue queue;
  struct Seen {
    davit_queue queue;
    davit_job_desc next;
    int64_t result;
    davit_status submitted, waited, destroyed, shut_down;
  } seen{.queue = queue.handle(), .next = job_of(define_add().handle(), two_and_three, 2)};
  davit_job_desc desc = seen.next;
  desc.context = &seen;
  desc.callback = [](const davit_job_info *info, void *context) {
    auto &mine = *static_cast<Seen *>(context);
    mine.result = info->result.i64;
    mine.submitted = davit_submit(mine.queue, &mine.next, nullptr);
    mine.waited = davit_queue_wait(mine.queue, DAVIT_FOREVER);
    mine.destroyed = davit_queue_destroy(mine.queue);
    mine.shut_down = davit_shutdown();
  };
  davit_job job{};
  REQUIRE_OK(davit_submit(queue.handle(), &desc, &job));
  Future<int64_t>(job).get();
  CHECK(seen.result == 5);
  CHECK(seen.submitted == DAVIT_OK);
  CHECK(seen.waited == DAVIT_ERROR_INVALID);
  CHECK(seen.destroyed == DAVIT_ERROR_INVALID);
  CHECK(seen.shut_down == DAVIT_ERROR_INVALID);
}

TEST_CASE("the descriptor counts completions, and is readable only then") {
  Run run(any_backend());
  Queue queue;
  pollfd watched{queue.fd(), POLLIN, 0};
  CHECK(poll(&watched, 1, 0) == 0);
  for (int i = 0; i < 3; ++i)
    queue.post(define_add(), i, i);
  CHECK(poll(&watched, 1, -1) == 1);
  queue.wait();
  uint64_t count = 0;
  CHECK(read(watched.fd, &count, sizeof count) == sizeof count);
  CHECK(count == 3);
  CHECK(poll(&watched, 1, 0) == 0);
}

TEST_CASE("the failure of a job without a handle is reported once") {
  Run run;
  Queue queue;
  queue.post(Function<void()>("throws", "void()", [] { throw std::runtime_error("boom"); }));
  check_refusal(davit_queue_wait(queue.handle(), DAVIT_FOREVER), DAVIT_ERROR_FAULT, "boom");
  REQUIRE_OK(davit_queue_wait(queue.handle(), DAVIT_FOREVER));
}

TEST_CASE("shutdown runs the pending jobs, and the next run refuses the old handles") {
  Setup setup = any_backend();
  Run run(setup);
  Append append = define_append();
  std::vector<int> log;
  for (int round = 1; round <= 5; ++round) {
    davit_queue queue{};
    davit_job job{};
    REQUIRE_OK(davit_queue_create(nullptr, &queue));
    davit_value arguments[] = {{.pointer = &log}, {.i64 = round}};
    davit_job_desc desc = job_of(append.handle(), arguments, 2);
    desc.flags = DAVIT_JOB_DEFER;
    REQUIRE_OK(davit_submit(queue, &desc, &job));
    REQUIRE_OK(davit_shutdown());
    CHECK(std::ssize(log) == round);

    REQUIRE_OK(start(setup));
    Queue fresh;
    auto same_slot = fresh.submit(define_add(), 1, 1);
    CHECK(davit_queue_doorbell(queue) == DAVIT_ERROR_INVALID);
    CHECK(davit_job_test(job, nullptr) == DAVIT_ERROR_INVALID);
    same_slot = {};
    fresh = Queue();
    REQUIRE_OK(davit_shutdown());
    REQUIRE_OK(start(setup));
  }
}

TEST_CASE("threads may start the runtime, register functions and make queues all at once") {
  Run run;
  REQUIRE_OK(davit_shutdown());
  std::atomic<int> right = 0;
  in_threads(4, [&](int thread) {
    for (int round = 0; round < 10; ++round) {
      Vector<char> memory(100);
      right += Queue().submit(define_add(), thread, round).get() == thread + round;
    }
  });
  CHECK(right == 40);
}

TEST_CASE("null, stale and mixed-up handles are refused") {
  Run run;
  Add add = define_add();
  davit_queue queue{};
  davit_job job{};
  REQUIRE_OK(davit_queue_create(nullptr, &queue));
  davit_job_desc desc = job_of(add.handle(), two_and_three, 2);
  REQUIRE_OK(davit_submit(queue, &desc, &job));
  check_refusal(davit_submit({}, &desc, nullptr), DAVIT_ERROR_INVALID, "queue handle");
  check_refusal(davit_submit({job.id}, &desc, nullptr), DAVIT_ERROR_INVALID, "queue handle");
  check_refusal(davit_submit(queue, nullptr, nullptr), DAVIT_ERROR_INVALID, "`desc` is null");
  check_refusal(davit_job_wait({}, 0, nullptr), DAVIT_ERROR_INVALID, "job handle");
  check_refusal(davit_job_cancel({queue.id}), DAVIT_ERROR_INVALID, "job handle");

  REQUIRE_OK(davit_queue_destroy(queue));
  REQUIRE_OK(davit_job_test(job, nullptr)); // a job outlives its queue
  REQUIRE_OK(davit_job_release(job));
  Queue reusing;
  auto reused = reusing.submit(add, 1, 1);
  check_refusal(davit_job_release(job), DAVIT_ERROR_INVALID, "released");
  check_refusal(davit_queue_destroy(queue), DAVIT_ERROR_INVALID, "destroyed");
  davit_job after[] = {reused.handle(), job};
  desc.after = after;
  desc.after_count = 2;
  check_refusal(davit_submit(reusing.handle(), &desc, nullptr), DAVIT_ERROR_INVALID, "released");
  CHECK(reused.get() == 2);
}

TEST_CASE("a queue names its own back end and device, and bad choices are refused") {
  Run run;
  Add add = define_add();
  CHECK(Queue({.backend = "mock"}).submit(add, 2, 3).info().backend == std::string("mock"));
  Queue cores({.flags = DAVIT_QUEUE_ONE_DEVICE, .device = 1, .backend = "mock"});
  CHECK(contains(cores.submit(add, 2, 3).info().reason, "no device implementation"));

  auto create = [](davit_queue_desc desc) {
    davit_queue queue{};
    desc.size = sizeof desc;
    return davit_queue_create(&desc, &queue);
  };
  check_refusal(create({.backend = "mokc"}), DAVIT_ERROR_NOT_FOUND, "Did you mean 'mock'");
  check_refusal(create({.flags = DAVIT_QUEUE_ONE_DEVICE, .device = 1}), DAVIT_ERROR_NOT_FOUND,
                "no device 1");
  check_refusal(create({.flags = 64}), DAVIT_ERROR_INVALID, "unknown bits");
  check_refusal(create({.depth = UINT32_MAX}), DAVIT_ERROR_INVALID, "at most");
  check_refusal(create({.when_full = 3}), DAVIT_ERROR_INVALID, "DAVIT_FULL_");
  check_refusal(create({.flags = DAVIT_QUEUE_IN_ORDER, .when_full = DAVIT_FULL_OVERFLOW}),
                DAVIT_ERROR_INVALID, "overtake");
}
