// The halves of the C library's synchronisation that never wait. Firmware takes them as well as its
// own locks, so that host threads are excluded and woken too. These calls are not simulated and
// cost nothing; none lets another PE run. Each returns what the function of its name does.
#pragma once

#include <pthread.h>
#include <semaphore.h>
#include <stdint.h>

namespace davit::firmware::libc {

constexpr int64_t nanoseconds_per_second = 1'000'000'000;

// Cuts a time of more than 31 years short, so that it cannot overflow.
[[gnu::always_inline]] constexpr int64_t to_nanoseconds(int64_t seconds, int64_t nanoseconds) {
  constexpr int64_t most_seconds = 1'000'000'000;
  return (seconds < most_seconds ? seconds : most_seconds) * nanoseconds_per_second + nanoseconds;
}

} // namespace davit::firmware::libc

extern "C" {

int davit_sim_mutex_trylock(pthread_mutex_t *mutex) noexcept;
int davit_sim_mutex_unlock(pthread_mutex_t *mutex) noexcept;
int davit_sim_spin_trylock(pthread_spinlock_t *lock) noexcept;
int davit_sim_spin_unlock(pthread_spinlock_t *lock) noexcept;
int davit_sim_rwlock_trylock(pthread_rwlock_t *lock, bool write) noexcept;
int davit_sim_rwlock_unlock(pthread_rwlock_t *lock) noexcept;
int davit_sim_cond_wake(pthread_cond_t *condition, bool all) noexcept;
int davit_sim_sem_post(sem_t *semaphore) noexcept;
long davit_sim_syscall(long number, long a, long b, long c, long d, long e, long f) noexcept;

// The C++ library's locks for atomic operations on a std::shared_ptr. `locker` is its _Sp_locker.
// The first blocks while another host thread is in such an operation.
void davit_sim_lock_shared_pointers(void *locker, const void *first, const void *second) noexcept;
void davit_sim_unlock_shared_pointers(void *locker) noexcept;

pthread_t davit_sim_host_thread() noexcept;

// PE 0 has the host thread's values. Those of the others last until they are forgotten.
void *davit_sim_get_specific(unsigned pe, pthread_key_t key) noexcept;
int davit_sim_set_specific(unsigned pe, pthread_key_t key, const void *value) noexcept;
void davit_sim_forget_specifics() noexcept;

// Reads a word that a host thread may change.
unsigned davit_sim_peek(const unsigned *word) noexcept;

// Whether the holder is the host thread that runs the PEs, which cannot let go until they finish.
bool davit_sim_holds_mutex(const pthread_mutex_t *mutex) noexcept;

// Blocks while another host thread is initialising the same static.
int davit_sim_guard_acquire(void *guard) noexcept;
void davit_sim_guard_release(void *guard, bool initialised) noexcept;

// Nanoseconds of the host's `clock` from now until `deadline`; negative once it has passed.
int64_t davit_sim_time_until(clockid_t clock, int64_t seconds, int64_t nanoseconds) noexcept;
}
