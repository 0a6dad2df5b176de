#include "runtime/core/job.hpp"

namespace davit::core {
namespace {

[[noreturn]] void refuse_handle() {
  fail(DAVIT_ERROR_INVALID, "the job handle is null, released, or from before a shutdown or fork. "
                            "Use one from davit_submit, until davit_job_release.");
}

} // namespace

uint32_t Job::mark(uint32_t generation, Flag flag) {
  uint32_t state = state_.load(std::memory_order_acquire);
  for (;;) {
    uint32_t current = (state & ~flag_bits) == ticket(generation) ? state : ticket(generation);
    if (current & done)
      return current;
    if (state_.compare_exchange_weak(state, current | flag))
      return current | flag;
  }
}

bool Job::wait(uint64_t spin_ns, Deadline deadline) {
  uint32_t mine = generation();
  if (spin_until([&] { return is_done(mine); }, spin_ns, deadline))
    return true;
  while (uint64_t remaining_ns = deadline.remaining_ns()) {
    uint32_t state = mark(mine, awaited);
    if (state & done)
      return true;
    futex_wait(state_, state, remaining_ns);
  }
  return is_done(mine);
}

davit_job_info Job::info() const {
  return {sizeof(davit_job_info),
          status_,
          result_,
          place_,
          has_texts_ ? reason_.c_str() : "",
          has_texts_ ? message_.c_str() : "",
          cycles_};
}

Job &Jobs::create() {
  Job &job = table_.acquire();
  job.owners_.store(uint64_t{job.generation() + 1} << 32 | Job::handle_is_open,
                    std::memory_order_relaxed);
  return job;
}

Job &Jobs::get(davit_job handle) const {
  Job *job = table_.find(handle.id);
  uint64_t owners = job ? job->owners_.load(std::memory_order_relaxed) : 0;
  if (!(owners & Job::handle_is_open) || owners >> 32 != table_.generation(handle.id))
    refuse_handle();
  return *job;
}

Job &Jobs::change_owners(davit_job handle, int64_t change, uint64_t &owners) {
  Job *job = table_.find(handle.id);
  owners = job ? job->owners_.load(std::memory_order_relaxed) : 0;
  do {
    if (!(owners & Job::handle_is_open) || owners >> 32 != table_.generation(handle.id))
      refuse_handle();
  } while (!job->owners_.compare_exchange_weak(owners, owners + change));
  owners += change;
  return *job;
}

void Jobs::release(davit_job handle) {
  uint64_t owners = 0;
  Job &job = change_owners(handle, -static_cast<int64_t>(Job::handle_is_open), owners);
  disown(job, owners);
}

Job &Jobs::pin(davit_job handle) {
  uint64_t owners = 0;
  return change_owners(handle, 1, owners);
}

void Jobs::unpin(Job &job) { disown(job, job.owners_.fetch_sub(1) - 1); }

void Jobs::disown(Job &job, uint64_t owners) {
  // If the job is still pending, `complete` sees the mark and recycles it.
  if (static_cast<uint32_t>(owners) == 0 && (job.mark(owners >> 32, Job::abandoned) & Job::done))
    table_.recycle(job);
}

void Jobs::complete(Job &job, uint32_t generation, const Work &work) {
  bool has_texts = work.reason.text[0] || work.message.text[0];
  if (has_texts) {
    job.reason_ = work.reason.text;
    job.message_ = work.message.text;
  }
  job.has_texts_ = has_texts;
  job.status_ = work.status;
  job.result_ = work.result;
  job.cycles_ = work.cycles;
  job.place_ = work.place;
  // Publishes the outcome, and with it all that the job wrote.
  uint32_t before = job.state_.exchange(Job::ticket(generation) | Job::done);
  if ((before & ~Job::flag_bits) != Job::ticket(generation))
    return;
  if (before & Job::awaited)
    futex_wake(job.state_);
  if (before & Job::abandoned)
    table_.recycle(job);
}

void Jobs::discard(Job &job) {
  job.owners_.fetch_and(~Job::handle_is_open);
  job.state_.store(Job::ticket(job.generation()) | Job::done);
  table_.recycle(job);
}

} // namespace davit::core
