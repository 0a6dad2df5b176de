// Davit for C++17: typed functions and futures over <davit/davit.h>, whose rules for threads and
// blocking hold here too. Failures are thrown as davit::Error.
#ifndef DAVIT_DAVIT_HPP
#define DAVIT_DAVIT_HPP

#include <davit/davit.h>

#include <chrono>
#include <initializer_list>
#include <new>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace davit {

class Error : public std::runtime_error {
public:
  Error(davit_status status, const char *message) : std::runtime_error(message), status_(status) {}
  davit_status status() const noexcept { return status_; }

private:
  davit_status status_;
};

inline void check(davit_status status) {
  if (status != DAVIT_OK)
    throw Error(status, davit_last_error());
}

namespace detail {

template <class T> struct Same {
  using Type = T;
};

template <class T> std::string type_name() {
  if constexpr (std::is_void_v<T>) {
    return "void";
  } else if constexpr (std::is_pointer_v<T>) {
    return "ptr";
  } else if constexpr (std::is_enum_v<T>) {
    return type_name<std::underlying_type_t<T>>();
  } else {
    static_assert(std::is_arithmetic_v<T> && sizeof(T) <= sizeof(davit_value),
                  "arguments and results are numbers, enumerations or pointers");
    const char *kind = std::is_floating_point_v<T> ? "f" : std::is_signed_v<T> ? "i" : "u";
    return kind + std::to_string(8 * sizeof(T));
  }
}

template <class T> davit_value pack(T argument) {
  davit_value value{};
  if constexpr (std::is_pointer_v<T>)
    value.u64 = reinterpret_cast<uintptr_t>(argument);
  else if constexpr (std::is_same_v<T, float>)
    value.f32 = argument;
  else if constexpr (std::is_same_v<T, double>)
    value.f64 = argument;
  else
    value.u64 = static_cast<uint64_t>(argument); // NOLINT(bugprone-signed-char-misuse): widening
  return value;
}

template <class T> T unpack([[maybe_unused]] davit_value value) {
  if constexpr (std::is_pointer_v<T>)
    return reinterpret_cast<T>(value.pointer);
  else if constexpr (std::is_same_v<T, float>)
    return value.f32;
  else if constexpr (std::is_same_v<T, double>)
    return value.f64;
  else
    return static_cast<T>(value.u64);
}

// Owns a handle, and ends it with `End`.
template <class Handle, davit_status (*End)(Handle)> class Owned {
public:
  Owned() = default;
  explicit Owned(Handle handle) noexcept : handle_(handle) {}
  Owned(Owned &&other) noexcept : handle_(std::exchange(other.handle_, Handle{})) {}
  Owned &operator=(Owned &&other) noexcept {
    Owned taken(std::move(other));
    std::swap(handle_, taken.handle_);
    return *this;
  }
  ~Owned() {
    if (handle_.id != 0)
      End(handle_);
  }
  Handle get() const noexcept { return handle_; }

private:
  Handle handle_{};
};

inline davit_status wait_and_release(davit_job job) {
  davit_job_wait(job, DAVIT_FOREVER, nullptr);
  return davit_job_release(job);
}

template <class Rep, class Period> uint64_t to_ns(std::chrono::duration<Rep, Period> timeout) {
  double ns = std::chrono::duration<double, std::nano>(timeout).count();
  return ns >= 0x1p63 ? DAVIT_FOREVER : ns > 0 ? static_cast<uint64_t>(ns) : 0;
}

} // namespace detail

// Starts the runtime with options, and shuts it down at the end of the scope.
class Session {
public:
  explicit Session(davit_options options = {}) {
    options.size = sizeof options;
    check(davit_init(&options));
  }
  Session(const Session &) = delete;
  Session &operator=(const Session &) = delete;
  ~Session() { davit_shutdown(); }
};

template <class Prototype> class Function;

// A function in the registry, whose types have been checked against `Result(Arguments...)`. It is
// a name, not an owner: copies are cheap, and the function stays registered until `unregister`.
template <class Result, class... Arguments> class Function<Result(Arguments...)> {
public:
  using Code = Result (*)(Arguments...);

  // Finds a function.
  explicit Function(const char *name) {
    check(davit_function_find(name, types().c_str(), &handle_));
  }

  // Registers one. `flags` are davit_function_flag bits.
  Function(const char *name, const char *signature, Code software, Code device = nullptr,
           uint32_t flags = 0) {
    check(davit_signature_match(signature, types().c_str()));
    davit_function_desc desc{sizeof desc,
                             flags,
                             name,
                             signature,
                             reinterpret_cast<davit_code>(software),
                             reinterpret_cast<davit_code>(device),
                             thunk,
                             nullptr};
    check(davit_function_register(&desc, &handle_));
  }

  // Runs it on the selected back end, and blocks until it has completed.
  Result operator()(Arguments... arguments) const {
    davit_value values[] = {detail::pack(arguments)..., {}};
    davit_value result{};
    check(davit_call(handle_, values, sizeof...(Arguments), &result));
    return detail::unpack<Result>(result);
  }

  void unregister() const { check(davit_function_unregister(handle_)); }
  davit_function handle() const noexcept { return handle_; }

private:
  static std::string types() {
    std::string list;
    ((list += (list.empty() ? "" : ",") + detail::type_name<Arguments>()), ...);
    return detail::type_name<Result>() + "(" + list + ")";
  }

  template <size_t... Index>
  static Result apply(Code code, [[maybe_unused]] const davit_value *values,
                      std::index_sequence<Index...>) {
    return code(detail::unpack<Arguments>(values[Index])...);
  }

  static void thunk(davit_code code, const davit_value *values,
                    [[maybe_unused]] davit_value *result) {
    auto typed = reinterpret_cast<Code>(code);
    if constexpr (std::is_void_v<Result>)
      apply(typed, values, std::index_sequence_for<Arguments...>());
    else
      *result = detail::pack(apply(typed, values, std::index_sequence_for<Arguments...>()));
  }

  davit_function handle_{};
};

// A submitted job. Its destructor waits for it, so buffers that were declared earlier outlive it.
// Only `get` reports a failure.
template <class Result> class [[nodiscard]] Future {
public:
  Future() = default;
  explicit Future(davit_job job) noexcept : job_(job) {}

  // Blocks, and throws if the job failed. It may be called again.
  Result get() const {
    davit_job_info done = info();
    if (done.status != DAVIT_OK)
      throw Error(done.status, done.message);
    return detail::unpack<Result>(done.result);
  }

  bool ready() const { return look(0).status != DAVIT_PENDING; }

  // Whether it completed in time.
  template <class Rep, class Period>
  bool wait_for(std::chrono::duration<Rep, Period> timeout) const {
    return look(detail::to_ns(timeout)).status != DAVIT_PENDING;
  }

  // Blocks. The texts stay valid as long as this future.
  davit_job_info info() const { return look(DAVIT_FOREVER); }

  void cancel() const { check(davit_job_cancel(handle())); }
  davit_job handle() const noexcept { return job_.get(); }

private:
  // Throws only if the wait itself is refused, which leaves `found` as it was.
  davit_job_info look(uint64_t timeout_ns) const {
    davit_job_info found{};
    found.size = sizeof found;
    davit_status status = davit_job_wait(handle(), timeout_ns, &found);
    if (!found.backend)
      check(status);
    return found;
  }

  detail::Owned<davit_job, detail::wait_and_release> job_;
};

// Its destructor waits for its jobs.
class Queue {
public:
  explicit Queue(davit_queue_desc desc = {}) {
    desc.size = sizeof desc;
    davit_queue queue{};
    check(davit_queue_create(&desc, &queue));
    queue_ = decltype(queue_)(queue);
  }

  template <class Result, class... Arguments>
  Future<Result> submit(const Function<Result(Arguments...)> &function,
                        typename detail::Same<Arguments>::Type... arguments) const {
    return submit_after({}, function, arguments...);
  }

  // `after` holds the handles of futures.
  template <class Result, class... Arguments>
  Future<Result> submit_after(std::initializer_list<davit_job> after,
                              const Function<Result(Arguments...)> &function,
                              typename detail::Same<Arguments>::Type... arguments) const {
    davit_job job{};
    send(after, &job, function.handle(), {detail::pack(arguments)...});
    return Future<Result>(job);
  }

  // Submits without a future. `wait` throws if such a job failed.
  template <class Result, class... Arguments>
  void post(const Function<Result(Arguments...)> &function,
            typename detail::Same<Arguments>::Type... arguments) const {
    send({}, nullptr, function.handle(), {detail::pack(arguments)...});
  }

  void wait() const { check(davit_queue_wait(handle(), DAVIT_FOREVER)); }

  int fd() const {
    int descriptor = -1;
    check(davit_queue_fd(handle(), &descriptor));
    return descriptor;
  }

  davit_queue handle() const noexcept { return queue_.get(); }

private:
  void send(std::initializer_list<davit_job> after, davit_job *job, davit_function function,
            std::initializer_list<davit_value> arguments) const {
    davit_job_desc desc{};
    desc.size = sizeof desc;
    desc.function = function;
    desc.arguments = arguments.begin();
    desc.argument_count = static_cast<uint32_t>(arguments.size());
    desc.after = after.begin();
    desc.after_count = static_cast<uint32_t>(after.size());
    check(davit_submit(handle(), &desc, job));
  }

  detail::Owned<davit_queue, davit_queue_destroy> queue_;
};

// Allocates with `davit_alloc`, so it suits large buffers and not nodes.
template <class T> struct Allocator {
  using value_type = T;

  Allocator() = default;
  template <class U> Allocator(const Allocator<U> &) noexcept {}

  T *allocate(size_t count) {
    void *memory = davit_alloc(count > SIZE_MAX / sizeof(T) ? SIZE_MAX : count * sizeof(T));
    if (!memory)
      throw std::bad_alloc(); // `davit_last_error` says why
    return static_cast<T *>(memory);
  }
  void deallocate(T *memory, size_t) noexcept { davit_free(memory); }

  template <class U> bool operator==(const Allocator<U> &) const noexcept { return true; }
  template <class U> bool operator!=(const Allocator<U> &) const noexcept { return false; }
};

template <class T> using Vector = std::vector<T, Allocator<T>>;

// Registers memory for a scope, which the memory must outlive.
class RegisteredMemory {
public:
  RegisteredMemory(void *memory, size_t bytes) : memory_(memory) {
    check(davit_register_memory(memory, bytes));
  }
  RegisteredMemory(const RegisteredMemory &) = delete;
  RegisteredMemory &operator=(const RegisteredMemory &) = delete;
  ~RegisteredMemory() { davit_unregister_memory(memory_); }

private:
  void *memory_;
};

} // namespace davit
#endif
