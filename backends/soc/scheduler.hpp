// Fibers that each have a clock, run one at a time on the calling thread.
#pragma once

#include "backends/soc/units.hpp"

#include <algorithm>
#include <functional>
#include <vector>

namespace davit::soc {

class Fiber {
public:
  enum class State : uint8_t { asleep, ready, running };

  Cycles clock;

  // `body` starts at the first wake of each run, on the stack that ends at `stack_top`. It must
  // neither return nor throw.
  void bind(unsigned id, char *stack_top, size_t stack_bytes, std::function<void()> body);
  [[nodiscard]] State state() const { return state_; }

private:
  friend class Scheduler;

  // The C++ runtime's record of the exceptions in flight, as the Itanium ABI lays it out.
  struct Exceptions {
    void *caught = nullptr;
    unsigned uncaught = 0;
  };

  void *context_ = nullptr; // null until it starts
  State state_ = State::asleep;
  unsigned id_ = 0;
  int errno_ = 0;
  Exceptions exceptions_;
  const void *stack_bottom_ = nullptr;
  size_t stack_bytes_ = 0;
  std::function<void()> body_;
  void *sanitizer_state_ = nullptr; // AddressSanitizer's fake stack, or ThreadSanitizer's fiber
};

// The ready fiber with the earliest clock runs next; the lower id breaks a tie. A fiber is never
// unwound: when a run ends, whatever is on the stacks is dropped.
class Scheduler {
public:
  enum class End : uint8_t { stopped, all_asleep };

  void add(Fiber &fiber) { fibers_.push_back(&fiber); }

  // Puts every fiber to sleep at time zero, and runs `first` until the run ends.
  End run(Fiber &first);

  // The rest is for the running fiber.
  [[nodiscard]] Fiber &current() const { return *current_; }
  [[nodiscard]] bool others_ready() const { return !ready_.empty(); }
  [[nodiscard]] Cycles earliest_other() const { return Cycles(ready_.front() >> id_bits); }

  // Returns once no ready fiber is earlier, so that what it does next happens in order of time.
  void catch_up() {
    if (!ready_.empty() && ready_.front() < key_of(*current_))
      give_way();
  }
  void sleep();
  // Readies a sleeping fiber, whose clock moves on to `time`.
  void wake(Fiber &fiber, Cycles time);
  // Ends the run. A signal handler on the running fiber's thread may call it too.
  [[noreturn]] void stop();

private:
  static constexpr unsigned id_bits = 12;
  static uint64_t key_of(const Fiber &fiber) { return fiber.clock.count << id_bits | fiber.id_; }

  Fiber &fiber_of(uint64_t key) { return *fibers_[key & ((1U << id_bits) - 1)]; }
  void give_way();
  void replace_earliest(uint64_t key);
  void switch_to(Fiber &next);
  template <typename Transfer> static void enter(Transfer transfer);
  void *jump_under_sanitizer();
  void arrive_under_sanitizer();
  void drop_under_sanitizer(Fiber &fiber);

  std::vector<Fiber *> fibers_; // by id
  std::vector<uint64_t> ready_; // a heap of keys, earliest first
  Fiber host_;
  Fiber *current_ = &host_;
  Fiber *previous_ = &host_;
  int *errno_ = nullptr;
  Fiber::Exceptions *exceptions_ = nullptr;
  End end_ = End::stopped;
  bool sanitized_ = false;
};

} // namespace davit::soc
