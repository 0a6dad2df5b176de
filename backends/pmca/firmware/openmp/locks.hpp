// Locks and wait queues that are named by an address. Any PE may call these.
//
// Their state is a table in the scratchpad, and the memory at the address is never touched. So a
// lock costs no miss, it does not matter who initialised it, and a job that faults leaves none
// held.
#pragma once

#include <stdint.h>

namespace davit::firmware::openmp {

struct LockTable;

// Those who give the same owner hold a lock together, or many times over. Nobody shares with
// `exclusive`, not even the PE that holds it.
using Owner = uintptr_t;
constexpr Owner exclusive = 0;

// Sleeps until the lock is the caller's; waiters take turns. Returns how often it is now held.
unsigned acquire(const void *address, Owner owner);
// The same, but returns 0 where that would sleep.
unsigned try_acquire(const void *address, Owner owner);
// Undoes one acquisition. Returns false if no PE holds the lock.
bool release(const void *address);

// A place in the queue of those who wait for an event at an address. It joins the queue when it is
// made, so the caller can test its condition afterwards and miss no `unpark`.
class Parking {
public:
  explicit Parking(const void *address);
  ~Parking();
  Parking(const Parking &) = delete;
  Parking &operator=(const Parking &) = delete;

  bool unparked() const;
  void sleep() const; // until unparked

private:
  friend unsigned unpark(const void *address, unsigned most);
  Parking *next_ = nullptr;
  const void *address_;
  unsigned pe_;
  bool unparked_ = false;
};

// Wakes up to `most` of those parked at the address, oldest first, and returns how many.
unsigned unpark(const void *address, unsigned most);

// For the end of the job.
void destroy(LockTable *table);

} // namespace davit::firmware::openmp
