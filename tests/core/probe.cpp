// Scenarios that need a process of their own. process.cpp runs them and checks what they print.
#include <davit/abi.h>
#include <davit/davit.hpp>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <fcntl.h>
#include <map>
#include <sys/resource.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

namespace {

using Add = davit::Function<int64_t(int64_t, int64_t)>;
Add add() {
  return {"add", "i64(i64, i64)", [](int64_t a, int64_t b) { return a + b; }};
}

void launch(const char *name, void (*body)(void *) = [](void *) {}) {
  davit_kernel kernel{.name = name, .native = body, .guarded = body};
  davit_rt_launch(&kernel, nullptr);
}

void fault_in_threads() {
  std::printf("buffered");
  launch("fine");
  std::vector<std::jthread> threads(4);
  for (auto &thread : threads)
    thread = std::jthread([] { launch("faulty"); });
}

void fall_back_often() {
  for (int round = 0; round < 2; ++round)
    for (int name = 0; name < 200; ++name)
      davit::Function<void()>(("f" + std::to_string(name)).c_str(), "void()", [] {})();
}

void throw_from_a_callback() {
  davit::Queue queue;
  const davit::Function<void()> nothing("nothing", "void()", [] {});
  const davit_job_desc desc{
      .size = sizeof desc,
      .function = nothing.handle(),
      .callback = [](const davit_job_info *, void *) { throw std::runtime_error("no disk"); }};
  davit_submit(queue.handle(), &desc, nullptr);
  queue.wait();
}

void fault_with_handler() {
  davit_set_error_handler(
      [](davit_status status, const char *message, void *) {
        std::printf("%s: %s\n", davit_status_name(status), message);
      },
      nullptr);
  launch("faulty");
  std::printf("went on\n");
}

void fork_with_a_queue() {
  davit::Queue queue;
  auto sum = queue.submit(add(), 1, 2);
  davit::Vector<int> shared(1, 7);
  if (fork() == 0) {
    bool stale = davit_queue_doorbell(queue.handle()) == DAVIT_ERROR_INVALID &&
                 davit_job_test(sum.handle(), nullptr) == DAVIT_ERROR_INVALID;
    davit::Queue own;
    long total = own.submit(add(), shared[0], 1).get() + add()(1, 1);
    std::printf("child %d %ld\n", stale, total);
    return;
  }
  wait(nullptr);
  std::printf("parent %ld\n", sum.get());
}

void fork_while_busy() {
  std::jthread busy([](const std::stop_token &stop) {
    for (davit::Queue queue; !stop.stop_requested();)
      queue.post(add(), 1, static_cast<int64_t>(davit::Vector<char>(1).size()));
  });
  int healthy = 0;
  for (int i = 0; i < 20; ++i) {
    if (fork() == 0)
      _exit(davit::Queue().submit(add(), davit::Vector<int>(1, 2)[0], 3).get() == 5 ? 0 : 1);
    int status = 1;
    wait(&status);
    healthy += status == 0;
  }
  std::printf("%d\n", healthy);
}

// The first job outlasts `main`, since it waits to see a job of another queue cancelled.
void exit_with_jobs_pending() {
  static std::atomic<bool> started = false, cancelled = false;
  auto &queue = *new davit::Queue({.backend = "host"});
  queue.post(davit::Function<void()>("slow", "void()", [] {
    started = true;
    started.notify_all();
    cancelled.wait(false);
    std::printf("finished\n");
  }));
  davit::Function<void()> never("never", "void()", [] { std::printf("ran after exit\n"); });
  queue.post(never);
  queue.post(never);

  auto &device = *new davit::Queue({.backend = "mock"});
  davit_job_desc hang{.size = sizeof hang,
                      .function = davit::Function<void()>("hang", "void()", nullptr).handle(),
                      .callback = [](const davit_job_info *, void *) {
                        cancelled = true;
                        cancelled.notify_all();
                      }};
  davit::check(davit_submit(device.handle(), &hang, nullptr));
  device.submit(add(), 1, 1).get();
  started.wait(false);
  std::exit(0);
}

void exit_from_a_job() {
  davit::Queue queue;
  queue.post(davit::Function<void()>("leave", "void()", [] { std::exit(7); }));
  queue.wait();
}

void call_after_exit() {
  std::atexit([] { std::printf("%ld\n", davit::Queue().submit(add(), add()(1, 2), 4).get()); });
  add()(1, 1);
}

void run_another_program() {
  add()(1, 1);
  if (fork() == 0) {
    execl("/proc/self/exe", "probe", "one-launch", nullptr);
    _exit(1);
  }
  wait(nullptr);
}

// None ends before all have started: each closes its output, and waits for the end of its input.
void start_six_programs() {
  int started[2], go_on[2];
  if (pipe2(started, O_CLOEXEC) != 0 || pipe2(go_on, O_CLOEXEC) != 0)
    std::exit(1);
  for (int i = 0; i < 6; ++i) {
    if (fork() == 0) {
      dup2(go_on[0], STDIN_FILENO);
      dup2(started[1], STDOUT_FILENO);
      execl("/proc/self/exe", "probe", "launch-and-wait", nullptr);
      _exit(1);
    }
  }
  close(started[1]);
  if (char byte = 0; read(started[0], &byte, 1) != 0)
    std::exit(1);
  close(go_on[1]);
  while (wait(nullptr) > 0) {
  }
}

void launch_and_wait() {
  launch("fine");
  close(STDOUT_FILENO);
  std::getchar();
}

// There is room for a message, and not for a report.
void run_out_of_space() {
  launch("fine");
  std::signal(SIGXFSZ, SIG_IGN);
  const rlimit limit{300, 300};
  setrlimit(RLIMIT_FSIZE, &limit);
}

} // namespace

int main(int argc, char **argv) {
  const std::map<std::string, void (*)()> scenarios = {
      {"one-launch", [] { launch("fine"); }},
      {"fault-in-threads", fault_in_threads},
      {"fault-with-handler", fault_with_handler},
      {"fall-back-often", fall_back_often},
      {"throw-from-a-callback", throw_from_a_callback},
      {"fork-with-a-queue", fork_with_a_queue},
      {"fork-while-busy", fork_while_busy},
      {"exit-with-jobs-pending", exit_with_jobs_pending},
      {"exit-from-a-job", exit_from_a_job},
      {"exit-from-a-kernel", [] { launch("leave", [](void *) { std::exit(7); }); }},
      {"call-after-exit", call_after_exit},
      {"start-six-programs", start_six_programs},
      {"launch-and-wait", launch_and_wait},
      {"run-out-of-space", run_out_of_space},
      {"run-another-program", run_another_program}};
  scenarios.at(argc > 1 ? argv[1] : "")();
}
