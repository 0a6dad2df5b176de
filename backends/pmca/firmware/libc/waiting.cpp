// Condition variables, semaphores, barriers, futexes and sleeps. A PE that waits without a timeout
// sleeps until another PE wakes it. A PE's signals reach host threads too, but not the reverse.
// Futures are the exception, since a host thread often holds the promise.
#include "backends/pmca/firmware/libc/mutexes.hpp"
#include "backends/pmca/firmware/libc/time.hpp"
#include "backends/pmca/firmware/openmp/locks.hpp"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <sys/syscall.h>

namespace davit::firmware::libc {
namespace {

using openmp::load;
using openmp::Parking;
using openmp::unpark;

// Returns false if the deadline came first.
bool wait(const Parking &parking, Deadline deadline) {
  if (deadline.is_never())
    parking.sleep();
  for (; !parking.unparked(); back_off())
    if (deadline.has_passed())
      return false;
  return true;
}

void wait(Deadline deadline) {
  while (!deadline.has_passed())
    back_off();
}

int fail_with(int error) {
  errno = error;
  return -1;
}

int wait_for_signal(pthread_cond_t *condition, pthread_mutex_t *mutex, Deadline deadline) {
  bool signalled = false;
  {
    const Parking parking(condition);
    if (const int error = fw_pthread_mutex_unlock(mutex))
      return error;
    signalled = wait(parking, deadline);
  }
  const int error = fw_pthread_mutex_lock(mutex);
  return error || signalled ? error : ETIMEDOUT;
}

int take_token(sem_t *semaphore, Deadline deadline) {
  for (;;) {
    const Parking parking(semaphore);
    if (sem_trywait(semaphore) == 0)
      return 0;
    if (!wait(parking, deadline))
      return sem_trywait(semaphore) == 0 ? 0 : fail_with(ETIMEDOUT);
  }
}

int wait_on_futex(const int *word, int operation, int expected, const timespec *time) {
  const clockid_t clock = operation & FUTEX_CLOCK_REALTIME ? CLOCK_REALTIME : CLOCK_MONOTONIC;
  const Deadline deadline = !time ? Deadline::never()
                            : (operation & FUTEX_CMD_MASK) == FUTEX_WAIT
                                ? Deadline::after(*time)
                                : Deadline::at(clock, *time);
  const Parking parking(word);
  if (load(*word) != expected)
    return fail_with(EAGAIN);
  return wait(parking, deadline) ? 0 : fail_with(ETIMEDOUT);
}

// Returns false if the deadline came first.
bool wait_for_future(const unsigned *state, unsigned pending, Deadline deadline) {
  for (; davit_sim_peek(state) == pending; back_off())
    if (deadline.has_passed())
      return false;
  return true;
}

// How the C library begins a pthread_barrier_t.
struct Barrier {
  unsigned arrived, round, count;
};

} // namespace

DAVIT_FIRMWARE(int, pthread_cond_wait, (pthread_cond_t * condition, pthread_mutex_t *mutex)) {
  return wait_for_signal(condition, mutex, Deadline::never());
}

DAVIT_FIRMWARE(int, pthread_cond_clockwait,
               (pthread_cond_t * condition, pthread_mutex_t *mutex, clockid_t clock,
                const timespec *time)) {
  return wait_for_signal(condition, mutex, Deadline::at(clock, *time));
}

DAVIT_FIRMWARE(int, pthread_cond_timedwait,
               (pthread_cond_t * condition, pthread_mutex_t *mutex, const timespec *time)) {
  // The C library has no getter for a condition's clock. Both count from an epoch, and the
  // monotonic one from the last boot, so the deadline is far closer to the clock that it is meant
  // for.
  const auto distance = [&](clockid_t clock) {
    return __builtin_llabs(davit_sim_time_until(clock, time->tv_sec, 0));
  };
  const bool monotonic = distance(CLOCK_MONOTONIC) < distance(CLOCK_REALTIME);
  return fw_pthread_cond_clockwait(condition, mutex, monotonic ? CLOCK_MONOTONIC : CLOCK_REALTIME,
                                   time);
}

DAVIT_FIRMWARE(int, pthread_cond_signal, (pthread_cond_t * condition)) {
  return unpark(condition, 1) ? 0 : davit_sim_cond_wake(condition, false);
}

DAVIT_FIRMWARE(int, pthread_cond_broadcast, (pthread_cond_t * condition)) {
  unpark(condition, UINT_MAX);
  return davit_sim_cond_wake(condition, true);
}

// std::condition_variable's wait, notify_one and notify_all, which are not inline. The class holds
// only a pthread_cond_t, and a std::unique_lock begins with the address of its mutex.
// NOLINTBEGIN(bugprone-reserved-identifier): the names are the C++ library's
DAVIT_FIRMWARE(void, _ZNSt18condition_variable4waitERSt11unique_lockISt5mutexE,
               (pthread_cond_t * condition, pthread_mutex_t **lock)) {
  fw_pthread_cond_wait(condition, *lock);
}
DAVIT_FIRMWARE(void, _ZNSt18condition_variable10notify_oneEv, (pthread_cond_t * condition)) {
  fw_pthread_cond_signal(condition);
}
DAVIT_FIRMWARE(void, _ZNSt18condition_variable10notify_allEv, (pthread_cond_t * condition)) {
  fw_pthread_cond_broadcast(condition);
}
// NOLINTEND(bugprone-reserved-identifier)

DAVIT_FIRMWARE(int, sem_wait, (sem_t * semaphore)) {
  return take_token(semaphore, Deadline::never());
}
DAVIT_FIRMWARE(int, sem_clockwait, (sem_t * semaphore, clockid_t clock, const timespec *time)) {
  return take_token(semaphore, Deadline::at(clock, *time));
}
DAVIT_FIRMWARE(int, sem_timedwait, (sem_t * semaphore, const timespec *time)) {
  return fw_sem_clockwait(semaphore, CLOCK_REALTIME, time);
}
DAVIT_FIRMWARE(int, sem_post, (sem_t * semaphore)) {
  const int result = davit_sim_sem_post(semaphore);
  unpark(semaphore, UINT_MAX); // the oldest may be one that has a token already
  return result;
}

DAVIT_FIRMWARE(int, pthread_barrier_wait, (Barrier * barrier)) {
  const Parking parking(barrier);
  openmp::acquire(barrier, openmp::exclusive);
  const bool last = ++barrier->arrived == barrier->count;
  if (last) {
    barrier->arrived = 0;
    unpark(barrier, barrier->count);
  }
  openmp::release(barrier);
  parking.sleep();
  return last ? PTHREAD_BARRIER_SERIAL_THREAD : 0;
}

// The waits of std::atomic, std::latch, std::barrier and std::counting_semaphore end up here.
DAVIT_FIRMWARE(long, syscall, (long number, long a, long b, long c, long d, long e, long f)) {
  const auto operation = static_cast<int>(b);
  const int command = number == SYS_futex ? operation & FUTEX_CMD_MASK : -1;
  const auto *word = reinterpret_cast<const int *>(a);
  if (command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET)
    return wait_on_futex(word, operation, static_cast<int>(c), reinterpret_cast<timespec *>(d));
  const bool wakes = command == FUTEX_WAKE || command == FUTEX_WAKE_BITSET;
  const long woken = wakes ? unpark(word, static_cast<unsigned>(c)) : 0;
  return woken + davit_sim_syscall(number, a, b, c, d, e, f);
}

// Where std::future waits, by the system's clock and by the steady one, and where it is made ready.
// NOLINTBEGIN(bugprone-reserved-identifier): the names are the C++ library's
#define DAVIT_FUTURE_WAIT(name, clock)                                                             \
  DAVIT_FIRMWARE(                                                                                  \
      bool, name,                                                                                  \
      (void *, unsigned *state, unsigned pending, bool timed, long seconds, long nanoseconds)) {   \
    return wait_for_future(                                                                        \
        state, pending, timed ? Deadline::at(clock, {seconds, nanoseconds}) : Deadline::never());  \
  }
// clang-format off
DAVIT_FUTURE_WAIT(_ZNSt28__atomic_futex_unsigned_base19_M_futex_wait_untilEPjjbNSt6chrono8durationIlSt5ratioILl1ELl1EEEENS2_IlS3_ILl1ELl1000000000EEEE, CLOCK_REALTIME)
DAVIT_FUTURE_WAIT(_ZNSt28__atomic_futex_unsigned_base26_M_futex_wait_until_steadyEPjjbNSt6chrono8durationIlSt5ratioILl1ELl1EEEENS2_IlS3_ILl1ELl1000000000EEEE, CLOCK_MONOTONIC)
// clang-format on
DAVIT_FIRMWARE(void, _ZNSt28__atomic_futex_unsigned_base19_M_futex_notify_allEPj, (int *state)) {
  fw_syscall(SYS_futex, reinterpret_cast<long>(state), FUTEX_WAKE, INT_MAX, 0, 0, 0);
}
// NOLINTEND(bugprone-reserved-identifier)

// A PE has nothing else to run.
DAVIT_FIRMWARE(int, sched_yield, ()) { return 0; }

DAVIT_FIRMWARE(int, clock_nanosleep, (clockid_t clock, int flags, const timespec *time, void *)) {
  if (time->tv_sec < 0 || time->tv_nsec < 0 || time->tv_nsec >= nanoseconds_per_second)
    return EINVAL;
  wait(flags & TIMER_ABSTIME ? Deadline::at(clock, *time) : Deadline::after(*time));
  return 0;
}

DAVIT_FIRMWARE(int, nanosleep, (const timespec *time, void *)) {
  const int error = fw_clock_nanosleep(CLOCK_MONOTONIC, 0, time, nullptr);
  return error ? fail_with(error) : 0;
}

DAVIT_FIRMWARE(int, usleep, (unsigned microseconds)) {
  wait(Deadline::after(int64_t{microseconds} * 1000));
  return 0;
}

DAVIT_FIRMWARE(unsigned, sleep, (unsigned seconds)) {
  wait(Deadline::after(timespec{seconds, 0}));
  return 0;
}

} // namespace davit::firmware::libc
