#include "tests/service/running.hpp"

#include "tests/service/trap.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

namespace davit::service::test {
namespace {

constexpr int patience_ms = 120'000;

void require(bool condition, const std::string &problem) {
  if (!condition)
    throw std::runtime_error(problem);
}

} // namespace

bool eventually(const std::function<bool()> &condition) {
  for (const uint64_t start = now_ns(); !condition();) {
    if ((now_ns() - start) / 1'000'000 > patience_ms)
      return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  return true;
}

Child::Child(const std::function<int()> &body) : pid_((std::fflush(nullptr), fork())) {
  require(pid_ >= 0, "cannot fork");
  if (pid_ != 0)
    return;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  for (const int number : {SIGSEGV, SIGABRT, SIGTERM, SIGINT}) // The test framework catches them.
    ::signal(number, SIG_DFL);
  try {
    // Not `_exit`, which a sanitizer wraps in system calls of its own.
    syscall(SYS_exit_group, body());
  } catch (const std::exception &error) {
    core::warn(error.what());
  }
  _exit(99);
}

Child::~Child() {
  if (pid_ == 0)
    return;
  signal(SIGKILL);
  wait();
}

void Child::signal(int number) const {
  if (pid_ != 0)
    kill(pid_, number);
}

void Child::suspend() const {
  signal(SIGSTOP);
  waitpid(pid_, nullptr, WUNTRACED);
}

int Child::wait() {
  int status = 0;
  waitpid(std::exchange(pid_, 0), &status, 0);
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

void *common_memory(size_t bytes) {
  void *memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  require(memory != MAP_FAILED, "cannot map memory");
  return memory;
}

Service::Service(std::string backend, std::vector<std::string> options, std::string settings)
    : backend_(std::move(backend)), settings_(std::move(settings)), options_(std::move(options)) {
  if (backend_ == "mock") {
    backend_ = built("tests/service-mock.so");
    settings_ += ",mock.gate=" + folder / "gate";
  } else {
    settings_ += ",dispatcher.library=" + built("tests/service-units.so");
  }
  setenv("DAVIT_SOCKET", socket.c_str(), 1);
  start();
}

void Service::start() {
  std::vector<std::string> words{built("bin/davit"), "serve", "--backend", backend_};
  words.insert(words.end(), options_.begin(), options_.end());
  folder.write("log", "");
  process.emplace([&] {
    dup2(open((folder / "log").c_str(), O_WRONLY | O_CLOEXEC), STDERR_FILENO);
    setenv("DAVIT_SOCKET", socket.c_str(), 1);
    setenv("DAVIT_SET", settings_.c_str(), 1);
    unsetenv("DAVIT_CONFIG");
    std::vector<char *> arguments(words.size() + 1);
    for (size_t index = 0; index < words.size(); ++index)
      arguments[index] = words[index].data();
    return execv(arguments[0], arguments.data());
  });
  eventually([&] { return log().ends_with('\n'); });
  require(log().starts_with("davit: serving"), "the service did not start: " + log());
}

int Service::end(int signal) {
  process->signal(signal);
  return process->wait();
}

Report Service::status() const {
  const auto answer = Socket(socket, patience_ms).introduce(Inquiry{}, patience_ms);
  std::string text(lseek(answer.file.get(), 0, SEEK_END), '\0');
  require(pread(answer.file.get(), text.data(), text.size(), 0) > 0, "cannot read the status");
  return Report(text);
}

bool Service::reaches(const std::string &pointer, uint64_t value) const {
  return eventually([&] {
    const Report now = status();
    return now.has(pointer) && now.integer(pointer) == value;
  });
}

bool Service::has_no_clients() const {
  return eventually([&] { return status().size("/clients") == 0; });
}

uint64_t Service::cpu_ns() const {
  clockid_t clock{};
  timespec time{};
  require(clock_getcpuclockid(process->pid(), &clock) == 0 && clock_gettime(clock, &time) == 0,
          "cannot read the service's CPU time");
  return time.tv_sec * uint64_t{1'000'000'000} + time.tv_nsec;
}

void use(const char *backend, const char *fallback, const char *settings, const char *report) {
  const std::string patient =
      fmt::format("service.connect_timeout_ms={},{}", patience_ms, settings);
  const davit_options options{sizeof options,  backend, fallback, "",
                              patient.c_str(), report,  nullptr};
  if (davit_shutdown() != DAVIT_OK || davit_init(&options) != DAVIT_OK)
    throw std::runtime_error(davit_last_error());
}

davit_function declare(const char *name, const char *signature, davit_code software) {
  davit_function function{};
  const davit_function_desc desc{
      .size = sizeof desc, .name = name, .signature = signature, .software = software};
  if (davit_function_find(name, nullptr, &function) != DAVIT_OK &&
      davit_function_register(&desc, &function) != DAVIT_OK)
    throw std::runtime_error(davit_last_error());
  return function;
}

Packet Bare::packet(const std::string &function, uint16_t tag) const {
  std::vector<std::string> functions;
  for (const DeviceOffer &device : welcome().devices)
    functions.insert(functions.end(), device.functions.begin(), device.functions.end());
  uint16_t number = 0;
  while (functions.at(number) != function)
    ++number;
  return {.header = {.tag = tag, .function = number}};
}

Reply Bare::await_reply() {
  Reply reply{};
  require(eventually([&] { return receive(reply); }), "no reply came");
  return reply;
}

std::string Bare::await_loss() {
  eventually([&] { return check(), is_lost(); });
  return loss();
}

std::optional<SystemCalls> count_system_calls(int jobs) {
  if (useful_spin_ns(1) == 0)
    return std::nullopt;
  Service service("mock", {"--spin-us", "60000000"});
  auto &counted = common<std::optional<SystemCalls>>();
  Child client([&] {
    use("service", "never", "service.spin_us=60000000");
    const davit_function empty = declare("empty", "void()");
    const davit_function count = declare("system_calls", "i64()");
    // The service has to be done with the socket before its calls are trapped.
    for (int job = 0; job < 3; ++job, std::this_thread::sleep_for(std::chrono::milliseconds(50)))
      davit_call(empty, nullptr, 0, nullptr);
    davit_value before{}, after{};
    if (davit_call(count, nullptr, 0, &before) != DAVIT_OK || before.i64 < 0 ||
        !trap_system_calls())
      return 0;
    for (int job = 0; job < jobs; ++job)
      if (davit_call(empty, nullptr, 0, nullptr) != DAVIT_OK)
        return 1;
    davit_call(count, nullptr, 0, &after);
    const int64_t own = trapped_calls;
    getppid(); // shows that calls are being counted
    counted = SystemCalls{own, after.i64 - before.i64};
    return trapped_calls == own + 1 ? 0 : 2;
  });
  require(client.wait() == 0, "the client whose system calls were counted failed");
  return counted;
}

} // namespace davit::service::test
