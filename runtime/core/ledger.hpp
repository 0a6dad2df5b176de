// What the report says about jobs. Any thread may add to it; its size is bounded.
#pragma once

#include "runtime/core/work.hpp"

#include <deque>
#include <map>
#include <mutex>
#include <string>
#include <vector>

namespace davit::core {

// Where jobs ran, why, and how they ended.
struct Placement {
  std::string backend;
  std::string reason;
  davit_status status;
  std::string message; // of the first
  uint64_t jobs;
};

struct Tally {
  uint64_t jobs = 0, fallbacks = 0, failures = 0, cycles = 0, accesses = 0, misses = 0;
  std::map<std::string, uint64_t, std::less<>> counters;

  void add(const Tally &other);
};

struct KernelRecord : Tally {
  std::string name;
  std::string file;
  uint32_t line = 0;
  bool is_region = false;
  std::vector<Placement> placements;
};

struct JobRecord {
  size_t kernel;    // index in `Accounts::kernels`
  size_t placement; // index in that kernel's `placements`
  uint64_t cycles;
};

struct Accounts {
  std::deque<KernelRecord> kernels; // in order of first appearance
  std::vector<JobRecord> jobs;      // the first few
};

class Ledger {
public:
  Ledger();

  // What one attempt on a device cost, whether or not it succeeded.
  void add_costs(const davit_task &task, const davit_outcome &outcome);
  void add_job(const Work &work);
  // A copy back that followed the last job of this kernel.
  void add_copy(const davit_task &task, uint64_t cycles);

  Accounts snapshot();

private:
  size_t kernel_index(const davit_task &task);

  std::mutex mutex_;
  Accounts accounts_;
  std::multimap<std::string_view, size_t> by_name_; // static functions may share a name
};

} // namespace davit::core
