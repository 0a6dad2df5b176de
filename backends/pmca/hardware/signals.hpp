// Turns the processor's own faults into a job's: those in native calls, and stack overflows.
#pragma once

namespace davit::pmca {

// While one lives, a synchronous signal on its thread calls `on_signal`, on a stack of its own.
// All other signals go to the handler that was there before.
class SignalScope {
public:
  using Handler = void (*)(int signal, void *address);

  // `on_signal` does not return.
  explicit SignalScope(Handler on_signal);
  ~SignalScope();
  SignalScope(const SignalScope &) = delete;
  SignalScope &operator=(const SignalScope &) = delete;
};

// A native call such as printf that was dropped half-way still holds its stream's lock.
void release_standard_streams();

} // namespace davit::pmca
