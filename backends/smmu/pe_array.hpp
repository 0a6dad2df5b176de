// The PEs of the `pmca` back end as one more master behind the SMMU, for jobs that bring code.
#pragma once

#include "backends/smmu/pe_translator.hpp"

#include <atomic>

namespace davit::smmu {

class PeArray {
public:
  struct Result {
    Finished job;
    std::vector<davit_counter> counters; ///< the array's own
    Time cycle;
    std::vector<davit_line_cost> lines; ///< their texts last until the next job
  };

  /// Attaches the PEs' stream. `core` and `platform` outlive it.
  PeArray(const davit_core &core, Platform &platform);

  /// Lets the dispatcher's jobs finish, then runs the task on this thread. Needs the platform's
  /// lock. Throws `drivers::Error` if the task does not start.
  Result run(const davit_task &task);

  /// Any thread may call this, with no lock. If a job is running, waits until it has dropped the
  /// range and returns true.
  bool interrupt(const void *memory, size_t bytes);

  void report(davit_writer &writer);

private:
  void maintain_whole_cache();

  const davit_core &core_;
  Platform &platform_;
  PeTranslator translator_;
  std::optional<pmca::Machine> array_; ///< built for the first job
  std::atomic<bool> running_ = false;
};

} // namespace davit::smmu
