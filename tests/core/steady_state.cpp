// Counts what jobs on a warm host queue cost besides time, and prints it as JSON.
//
//   core-steady-state busy JOBS    allocations and system calls, in all threads
//   core-steady-state idle MS      CPU time and wake-ups of a worker with nothing to do
#include <davit/davit.hpp>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <thread>
#include <unistd.h>

namespace {
std::atomic<long> allocations{0}, system_calls{0};
}

// These stand in for the C library's, for libdavit and the C++ library too.
// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" {
void *__libc_malloc(size_t);
void *__libc_calloc(size_t, size_t);
void *__libc_realloc(void *, size_t);
void *__libc_memalign(size_t, size_t);

DAVIT_API void *malloc(size_t bytes) noexcept { return ++allocations, __libc_malloc(bytes); }
DAVIT_API void *calloc(size_t count, size_t bytes) noexcept {
  return ++allocations, __libc_calloc(count, bytes);
}
DAVIT_API void *realloc(void *old, size_t bytes) noexcept {
  return ++allocations, __libc_realloc(old, bytes);
}
DAVIT_API void *aligned_alloc(size_t alignment, size_t bytes) noexcept {
  return ++allocations, __libc_memalign(alignment, bytes);
}
}
// NOLINTEND(bugprone-reserved-identifier)

namespace {

// From here on a system call is counted and not made, but for those that print the result and
// exit. To a futex that is a spurious wake-up. False if the system does not allow it.
bool trap_system_calls() {
  std::signal(SIGSYS, [](int) { ++system_calls; });
  sock_filter program[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                           BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_rt_sigreturn, 3, 0),
                           BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 2, 0),
                           BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_writev, 1, 0),
                           BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRAP),
                           BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
  sock_fprog filter{std::size(program), program};
  return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
         syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &filter) == 0;
}

using Step = davit::Function<int(int)>;

// Half are waited for one by one, and half are streamed.
void run_jobs(const davit::Queue &queue, const Step &step, long jobs) {
  for (long i = 0; i < jobs / 2; ++i)
    queue.submit(step, step(1)).get();
  for (long i = 0; i < jobs / 2; ++i)
    queue.post(step, 1);
  queue.wait();
}

void busy(const davit::Queue &queue, const Step &step, long jobs) {
  long warm_allocations = allocations;
  bool trapped = trap_system_calls();
  run_jobs(queue, step, jobs);
  long calls = system_calls, allocated = allocations - warm_allocations;
  getppid(); // shows that calls are being counted

  char text[200];
  int length = std::snprintf(text, sizeof text,
                             R"({"counted": %s, "system_calls": %ld, "allocations": %ld, )"
                             R"("allocations_at_start": %ld})",
                             trapped && system_calls > calls ? "true" : "false", calls, allocated,
                             warm_allocations);
  iovec piece{text, static_cast<size_t>(length)};
  _exit(syscall(SYS_writev, STDOUT_FILENO, &piece, 1) == length ? 0 : 1);
}

void idle(const davit::Queue &queue, long milliseconds) {
  static clockid_t clock;
  static constexpr auto look = [](long *sleeps) {
    rusage usage{};
    getrusage(RUSAGE_THREAD, &usage);
    *sleeps = usage.ru_nvcsw;
    pthread_getcpuclockid(pthread_self(), &clock);
  };
  auto cpu_ns = [] {
    timespec time{};
    clock_gettime(clock, &time);
    return time.tv_sec * 1'000'000'000 + time.tv_nsec;
  };
  davit::Function<void(long *)> count_sleeps("look", "void(ptr)", look);
  long before = 0, after = 0;
  queue.submit(count_sleeps, &before).get();
  long start = cpu_ns();
  std::this_thread::sleep_for(std::chrono::milliseconds(milliseconds));
  long used = cpu_ns() - start;
  queue.submit(count_sleeps, &after).get();
  std::printf(R"({"cpu_ns": %ld, "sleeps": %ld})", used, after - before);
}

} // namespace

int main(int argc, char **argv) {
  if (argc != 3)
    return 2;
  davit::Session session({.backend = "host"});
  davit::Queue queue;
  Step step("step", "i32(i32)", [](int n) { return n + 1; });
  run_jobs(queue, step, 4);
  if (argv[1] == std::string("busy"))
    busy(queue, step, std::stol(argv[2]));
  else
    idle(queue, std::stol(argv[2]));
}
