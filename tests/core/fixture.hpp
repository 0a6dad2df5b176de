// What the core's tests share.
#pragma once

#include "tests/support/catch.hpp"
#include "tests/support/text.hpp"

#include <davit/davit.hpp>

#include <atomic>
#include <cstdlib>
#include <thread>

namespace davit::test {

#define REQUIRE_OK(call)                                                                           \
  do {                                                                                             \
    davit_status status_ = (call);                                                                 \
    INFO(#call << ": " << davit_last_error());                                                     \
    REQUIRE(status_ == DAVIT_OK);                                                                  \
  } while (false)

// Checks the status of a call, and that its message has `words`.
inline void check_refusal(davit_status got, davit_status expected, std::string_view words) {
  INFO("expected '" << words << "' in: " << davit_last_error());
  CHECK(std::string(davit_status_name(got)) == davit_status_name(expected));
  CHECK(contains(davit_last_error(), words));
}

struct Setup {
  const char *backend = "host";
  std::string set{};
  const char *fallback = "";
  std::string report{};
  std::string config{};
};

inline davit_status start(const Setup &setup) {
  setenv("DAVIT_BACKEND_PATH", MOCK_FOLDER, 1);
  if (contains(setup.set, "mock.mode=poll"))
    setenv("MOCK_POLLS", "1", 1);
  else
    unsetenv("MOCK_POLLS");
  davit_options options{
      sizeof options,    setup.backend,        setup.fallback, setup.config.c_str(),
      setup.set.c_str(), setup.report.c_str(), nullptr};
  return davit_init(&options);
}

// One run of the runtime. At its end no function is left registered.
struct Run {
  explicit Run(const Setup &setup = {}) { REQUIRE_OK(start(setup)); }
  Run(const Run &) = delete;
  ~Run() {
    davit_shutdown();
    uint32_t count = 0;
    for (davit_function first{}; davit_function_list(&first, 1, &count) == DAVIT_OK && count != 0;)
      davit_function_unregister(first);
  }
};

using Add = Function<int64_t(int64_t, int64_t)>;
inline Add define_add() {
  return {"add", "i64(i64 a, i64 b)", [](int64_t a, int64_t b) { return a + b; }};
}

enum MockCount : uint64_t { doorbells, registered_bytes, invalidated_bytes, open_instances };
inline uint64_t mock_count(MockCount which) {
  return Function<uint64_t(uint64_t)>("count", "u64(u64)", nullptr)(which);
}

// Holds up the thread that serves a queue, so that a test decides what is pending.
class Gate {
public:
  explicit Gate(const Queue &queue) {
    static constexpr auto block = [](Gate *gate) {
      gate->entered_ = true;
      gate->entered_.notify_all();
      gate->is_open_.wait(false);
    };
    job = queue.submit(Function<void(Gate *)>("gate", "void(ptr)", block), this);
    entered_.wait(false);
  }
  ~Gate() { open(); }

  void open() {
    is_open_ = true;
    is_open_.notify_all();
  }

private:
  std::atomic<bool> entered_{false}, is_open_{false};

public:
  Future<void> job; // last, so that it is waited for while the flags still exist
};

inline davit_job_desc job_of(davit_function function, const davit_value *arguments = nullptr,
                             uint32_t count = 0) {
  return {.size = sizeof(davit_job_desc),
          .function = function,
          .arguments = arguments,
          .argument_count = count};
}

inline davit_job_info last_call() {
  davit_job_info info{.size = sizeof info};
  REQUIRE_OK(davit_last_call(&info));
  return info;
}

} // namespace davit::test
