// The host's side of the firmware's pthread functions.
#include "backends/pmca/firmware/libc/host_threads.hpp"

#include <algorithm>
#include <cxxabi.h>
#include <map>
#include <memory>
#include <unistd.h>

namespace {

// By PE and key. Never destroyed, since a destructor may launch a job.
auto &specifics = *new std::map<std::pair<unsigned, pthread_key_t>, const void *>;

} // namespace

int davit_sim_mutex_trylock(pthread_mutex_t *mutex) noexcept {
  return pthread_mutex_trylock(mutex);
}
int davit_sim_mutex_unlock(pthread_mutex_t *mutex) noexcept { return pthread_mutex_unlock(mutex); }

int davit_sim_spin_trylock(pthread_spinlock_t *lock) noexcept { return pthread_spin_trylock(lock); }
int davit_sim_spin_unlock(pthread_spinlock_t *lock) noexcept { return pthread_spin_unlock(lock); }

int davit_sim_rwlock_trylock(pthread_rwlock_t *lock, bool write) noexcept {
  return write ? pthread_rwlock_trywrlock(lock) : pthread_rwlock_tryrdlock(lock);
}
int davit_sim_rwlock_unlock(pthread_rwlock_t *lock) noexcept { return pthread_rwlock_unlock(lock); }

int davit_sim_cond_wake(pthread_cond_t *condition, bool all) noexcept {
  return all ? pthread_cond_broadcast(condition) : pthread_cond_signal(condition);
}

int davit_sim_sem_post(sem_t *semaphore) noexcept { return sem_post(semaphore); }

long davit_sim_syscall(long number, long a, long b, long c, long d, long e, long f) noexcept {
  return syscall(number, a, b, c, d, e, f);
}

void davit_sim_lock_shared_pointers(void *locker, const void *first, const void *second) noexcept {
  new (locker) std::_Sp_locker(first, second);
}
void davit_sim_unlock_shared_pointers(void *locker) noexcept {
  std::destroy_at(static_cast<std::_Sp_locker *>(locker));
}

pthread_t davit_sim_host_thread() noexcept { return pthread_self(); }

void *davit_sim_get_specific(unsigned pe, pthread_key_t key) noexcept {
  if (pe == 0)
    return pthread_getspecific(key);
  const auto found = specifics.find({pe, key});
  return found != specifics.end() ? const_cast<void *>(found->second) : nullptr;
}

int davit_sim_set_specific(unsigned pe, pthread_key_t key, const void *value) noexcept {
  if (pe == 0)
    return pthread_setspecific(key, value);
  specifics[{pe, key}] = value;
  return 0;
}

void davit_sim_forget_specifics() noexcept { specifics.clear(); }

unsigned davit_sim_peek(const unsigned *word) noexcept {
  return __atomic_load_n(word, __ATOMIC_ACQUIRE);
}

bool davit_sim_holds_mutex(const pthread_mutex_t *mutex) noexcept {
  return __atomic_load_n(&mutex->__data.__owner, __ATOMIC_RELAXED) == gettid();
}

int davit_sim_guard_acquire(void *guard) noexcept {
  return abi::__cxa_guard_acquire(static_cast<abi::__guard *>(guard));
}

void davit_sim_guard_release(void *guard, bool initialised) noexcept {
  if (initialised)
    abi::__cxa_guard_release(static_cast<abi::__guard *>(guard));
  else
    abi::__cxa_guard_abort(static_cast<abi::__guard *>(guard));
}

int64_t davit_sim_time_until(clockid_t clock, int64_t seconds, int64_t nanoseconds) noexcept {
  timespec now{};
  clock_gettime(clock, &now);
  return davit::firmware::libc::to_nanoseconds(std::max<int64_t>(seconds, 0) - now.tv_sec,
                                               nanoseconds - now.tv_nsec);
}
