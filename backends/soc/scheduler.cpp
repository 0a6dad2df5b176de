#include "backends/soc/scheduler.hpp"

#include "backends/soc/sanitizers.hpp"

// boost::context::fiber unwinds a stack that is dropped, which would run a faulted kernel's
// destructors and catch blocks. The layer beneath it only switches.
#include <boost/context/detail/fcontext.hpp>
#include <cerrno>
#include <cstdlib>
#include <cxxabi.h>
#include <utility>

namespace davit::soc {

namespace context = boost::context::detail;

namespace {

#ifdef __x86_64__
// jump_fcontext comes back by a jump. Were it called, the CPU's stack of return addresses would be
// off by one, and every return after a switch mispredicted.
[[gnu::naked]] context::transfer_t jump(context::fcontext_t /*to*/, void * /*data*/) {
  asm("leaq 1f(%rip), %rax\n"
      "pushq %rax\n"
      "jmp *jump_fcontext@GOTPCREL(%rip)\n"
      "1: ret");
}
#else
constexpr auto jump = context::jump_fcontext;
#endif

} // namespace

void Fiber::bind(unsigned id, char *stack_top, size_t stack_bytes, std::function<void()> body) {
  id_ = id;
  stack_bottom_ = stack_top - stack_bytes;
  stack_bytes_ = stack_bytes;
  body_ = std::move(body);
}

Scheduler::End Scheduler::run(Fiber &first) {
  for (Fiber *fiber : fibers_) {
    fiber->clock = Cycles();
    fiber->context_ = nullptr;
    fiber->state_ = Fiber::State::asleep;
    fiber->errno_ = 0;
    fiber->exceptions_ = {};
  }
  ready_.clear();
  ready_.reserve(fibers_.size());
  errno_ = &errno;
  exceptions_ = reinterpret_cast<Fiber::Exceptions *>(abi::__cxa_get_globals());
  current_ = &host_;
  sanitized_ = __sanitizer_start_switch_fiber || __tsan_switch_to_fiber;
  switch_to(first);
  if (sanitized_)
    for (Fiber *fiber : fibers_)
      if (fiber->context_)
        drop_under_sanitizer(*fiber);
  return end_;
}

template <typename Transfer> void Scheduler::enter(Transfer transfer) {
  auto &self = *static_cast<Scheduler *>(transfer.data);
  self.previous_->context_ = transfer.fctx;
  self.arrive_under_sanitizer();
  self.current_->body_();
  std::abort();
}

void Scheduler::switch_to(Fiber &next) {
  previous_ = current_;
  current_ = &next;
  next.state_ = Fiber::State::running;
  previous_->errno_ = std::exchange(*errno_, next.errno_);
  previous_->exceptions_ = std::exchange(*exceptions_, next.exceptions_);
  if (!next.context_)
    next.context_ =
        context::make_fcontext(pointer_to(host_address(next.stack_bottom_) + next.stack_bytes_),
                               next.stack_bytes_, enter<context::transfer_t>);
  void *const left = sanitized_ ? jump_under_sanitizer() : jump(next.context_, this).fctx;
  previous_->context_ = left;
}

// ThreadSanitizer keeps a call stack for each fiber, so nothing may return between its switch and
// the real one.
[[gnu::cold, gnu::noinline]] void *Scheduler::jump_under_sanitizer() {
  void *const target = current_->context_;
  if (__tsan_switch_to_fiber) {
    previous_->sanitizer_state_ = __tsan_get_current_fiber();
    if (!current_->sanitizer_state_)
      current_->sanitizer_state_ = __tsan_create_fiber(0);
    __tsan_switch_to_fiber(current_->sanitizer_state_, 0);
  } else {
    __sanitizer_start_switch_fiber(&previous_->sanitizer_state_, current_->stack_bottom_,
                                   current_->stack_bytes_);
  }
  void *const left = context::jump_fcontext(target, this).fctx;
  arrive_under_sanitizer();
  return left;
}

// This is also how the bounds of the host's stack become known.
void Scheduler::arrive_under_sanitizer() {
  if (__sanitizer_finish_switch_fiber)
    __sanitizer_finish_switch_fiber(current_->sanitizer_state_, &previous_->stack_bottom_,
                                    &previous_->stack_bytes_);
}

// A stack that is dropped keeps its red zones, into which the next run's frames would fall.
[[clang::no_sanitize("address")]] void Scheduler::drop_under_sanitizer(Fiber &fiber) {
  void *const state = fiber.sanitizer_state_;
  fiber.sanitizer_state_ = nullptr;
  if (__tsan_destroy_fiber)
    return __tsan_destroy_fiber(state);
  __asan_unpoison_memory_region(fiber.stack_bottom_, fiber.stack_bytes_);
  // Only the fiber that holds a fake stack can free it, so the host holds it for a moment.
  __sanitizer_start_switch_fiber(&host_.sanitizer_state_, host_.stack_bottom_, host_.stack_bytes_);
  __sanitizer_finish_switch_fiber(state, nullptr, nullptr);
  __sanitizer_start_switch_fiber(nullptr, host_.stack_bottom_, host_.stack_bytes_);
  __sanitizer_finish_switch_fiber(host_.sanitizer_state_, nullptr, nullptr);
}

void Scheduler::replace_earliest(uint64_t key) {
  size_t place = 0;
  for (size_t child = 1; child < ready_.size(); child = 2 * place + 1) {
    child += child + 1 < ready_.size() && ready_[child + 1] < ready_[child];
    if (key < ready_[child])
      break;
    ready_[place] = ready_[child];
    place = child;
  }
  ready_[place] = key;
}

void Scheduler::give_way() {
  Fiber &next = fiber_of(ready_.front());
  current_->state_ = Fiber::State::ready;
  replace_earliest(key_of(*current_));
  switch_to(next);
}

void Scheduler::sleep() {
  current_->state_ = Fiber::State::asleep;
  if (ready_.empty()) {
    end_ = End::all_asleep;
    switch_to(host_);
    std::abort();
  }
  Fiber &next = fiber_of(ready_.front());
  const uint64_t last = ready_.back();
  ready_.pop_back();
  if (!ready_.empty())
    replace_earliest(last);
  switch_to(next);
}

void Scheduler::wake(Fiber &fiber, Cycles time) {
  fiber.clock = std::max(fiber.clock, time);
  fiber.state_ = Fiber::State::ready;
  ready_.push_back(key_of(fiber));
  std::ranges::push_heap(ready_, std::greater());
}

void Scheduler::stop() {
  end_ = End::stopped;
  switch_to(host_);
  std::abort();
}

} // namespace davit::soc
