#include "backends/pmca/hardware/signals.hpp"

#include <array>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <memory>
#include <pthread.h>

namespace davit::pmca {
namespace {

constexpr std::array signals{SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP};
std::array<struct sigaction, NSIG> previous;
std::array<std::atomic<bool>, NSIG> spent; // for a handler with SA_RESETHAND
std::atomic<SignalScope::Handler> handler;
std::atomic<pthread_t> owner;

// As the kernel would have called it.
void call(const struct sigaction &action, int signal, siginfo_t *info, void *context) {
  sigset_t blocked = action.sa_mask, before;
  if (!(action.sa_flags & SA_NODEFER))
    sigaddset(&blocked, signal);
  pthread_sigmask(SIG_BLOCK, &blocked, &before);
  if (action.sa_flags & SA_SIGINFO)
    action.sa_sigaction(signal, info, context);
  else
    action.sa_handler(signal);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

void pass_on(int signal, siginfo_t *info, void *context) {
  const struct sigaction &action = previous[signal];
  if (action.sa_handler == SIG_IGN) {
    if (info->si_code <= 0) // a fault cannot be ignored
      return;
  } else if (action.sa_handler != SIG_DFL &&
             !((action.sa_flags & SA_RESETHAND) && spent[signal].exchange(true))) {
    return call(action, signal, info, context);
  }
  std::signal(signal, SIG_DFL);
  // A fault comes again when this returns, at its own instruction. These would not.
  if (info->si_code <= 0 || signal == SIGTRAP)
    raise(signal);
}

void dispatch(int signal, siginfo_t *info, void *context) {
  const SignalScope::Handler ours = handler;
  if (ours && info->si_code > 0 && pthread_equal(owner, pthread_self()))
    ours(signal, info->si_addr);
  pass_on(signal, info, context);
}

bool install() {
  struct sigaction action{};
  action.sa_sigaction = dispatch;
  for (const int signal : signals) {
    sigaction(signal, nullptr, &previous[signal]);
    // The handler leaves by a jump, so the signal must not stay blocked.
    action.sa_flags =
        SA_SIGINFO | SA_ONSTACK | SA_NODEFER | (previous[signal].sa_flags & SA_RESTART);
    sigaction(signal, &action, nullptr);
  }
  return true;
}

// Gives the thread a signal stack, unless it has one.
class SignalStack {
public:
  SignalStack() {
    stack_t stack{};
    if (sigaltstack(nullptr, &stack) != 0 || !(stack.ss_flags & SS_DISABLE))
      return;
    memory_ = std::make_unique_for_overwrite<char[]>(bytes);
    stack = {.ss_sp = memory_.get(), .ss_size = bytes};
    sigaltstack(&stack, nullptr);
  }
  ~SignalStack() {
    stack_t stack{};
    if (sigaltstack(nullptr, &stack) != 0 || !memory_ || stack.ss_sp != memory_.get())
      return;
    stack = {.ss_flags = SS_DISABLE};
    sigaltstack(&stack, nullptr);
  }
  SignalStack(const SignalStack &) = delete;
  SignalStack &operator=(const SignalStack &) = delete;

private:
  static constexpr size_t bytes = 65536;
  std::unique_ptr<char[]> memory_;
};

} // namespace

void release_standard_streams() {
#ifdef __GLIBC__
  struct Lock {
    int word, depth;
    pthread_t owner;
  };
  for (FILE *stream : {stdin, stdout, stderr})
    if (ftrylockfile(stream) == 0)
      do
        funlockfile(stream);
      while (pthread_equal(static_cast<volatile Lock *>(static_cast<void *>(stream->_lock))->owner,
                           pthread_self()));
#endif
}

SignalScope::SignalScope(Handler on_signal) {
  [[maybe_unused]] static const bool installed = install();
  thread_local const SignalStack stack;
  owner.store(pthread_self(), std::memory_order_relaxed);
  handler.store(on_signal, std::memory_order_release); // after `owner`, which `dispatch` then reads
}

SignalScope::~SignalScope() { handler.store(nullptr, std::memory_order_relaxed); }

} // namespace davit::pmca
