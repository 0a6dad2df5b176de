// What stands behind a job's handle.
#pragma once

#include "runtime/core/handle_table.hpp"
#include "runtime/core/work.hpp"

namespace davit::core {

class Queue;

// A round trip through a worker should move two cache lines: the request and the outcome. So the
// submitter writes only the first line here, and the worker only the second. The second needs no
// reset between uses, because its state word names the generation that it speaks of.
class Job : public TableEntry {
public:
  // Set before the job is submitted.
  Queue *queue = nullptr;
  bool is_deferred = false;

  uint32_t generation() const { return owners_.load(std::memory_order_relaxed) >> 32; }

  bool is_done(uint32_t generation) const { return has(generation, done); }
  bool is_cancelled(uint32_t generation) const { return has(generation, cancelled); }
  void cancel() { mark(generation(), cancelled); }

  // False if the deadline passed first.
  bool wait(uint64_t spin_ns, Deadline deadline);

  // Once it is done.
  davit_status status() const { return status_; }
  davit_job_info info() const;

private:
  friend class Jobs;
  enum Flag : uint32_t { done = 1, awaited = 2, cancelled = 4, abandoned = 8, flag_bits = 15 };
  static constexpr uint64_t handle_is_open = uint64_t{1} << 31;

  static uint32_t ticket(uint32_t generation) { return generation << 4; }
  bool has(uint32_t generation, Flag flag) const {
    uint32_t state = state_.load(std::memory_order_acquire);
    return (state & ~flag_bits) == ticket(generation) && (state & flag);
  }
  // Sets a flag unless the job is done, and returns the state.
  uint32_t mark(uint32_t generation, Flag flag);

  // The generation, whether the handle is open, and how many later jobs wait for this one.
  std::atomic<uint64_t> owners_{0};

  alignas(2 * cache_line) std::atomic<uint32_t> state_{0}; // lines are prefetched in pairs
  davit_status status_ = DAVIT_OK;
  bool has_texts_ = false;
  davit_value result_{};
  uint64_t cycles_ = 0;
  const char *place_ = "";
  std::string reason_, message_;
};

// Lock-free; any thread may use it. A job is recycled once it is done and has no owner.
class Jobs {
public:
  Job &create();
  davit_job handle_of(const Job &job) const { return {table_.handle(job, job.generation())}; }

  // These throw if the handle is not open.
  Job &get(davit_job handle) const;
  void release(davit_job handle);
  // Keeps the job for a later one that waits for it, until `unpin`.
  Job &pin(davit_job handle);
  void unpin(Job &job);

  void complete(Job &job, uint32_t generation, const Work &work);
  // Takes back a job that could not be submitted.
  void discard(Job &job);

private:
  Job &change_owners(davit_job handle, int64_t change, uint64_t &owners);
  void disown(Job &job, uint64_t owners);

  HandleTable<Job> table_;
};

} // namespace davit::core
