// The misses that a RAB of each size would have under LRU, from one run's reuse distances.
#pragma once

#include "backends/pmca/hardware/rab_config.hpp"

#include <vector>

namespace davit::pmca {

// Only the thread that runs the job may use it.
class MissCurve {
public:
  explicit MissCurve(const RabConfig &config);

  void begin();
  // Each demand access, when it succeeds: that is when its slice is used. PEs run ahead of each
  // other, so accesses come out of order, but no later one will be before `settled`.
  void add(unsigned pe, Cycles time, VirtualAddress address, Cycles settled);
  // The PE's next access has missed in the run itself.
  void note_miss(unsigned pe, Cycles time);
  void end(std::vector<davit_curve_point> &curve);

private:
  struct Access {
    uint64_t time, first_try, page;
    unsigned pe;
  };
  // A page in the LRU stack.
  struct Use {
    uint64_t page, order;
    // Its last miss, which those who tried before its end have too.
    uint64_t mapped_at;
    uint64_t missed_in; // a bit for each size
  };
  struct Table {
    uint64_t number, order;
  };
  struct Size {
    unsigned slices, shared; // in all, and those that data may take
    uint64_t misses;
    // Only a miss uses a page table, so each size has its own. The latest is first.
    std::vector<Table> tables;
  };

  void replay(uint64_t until);
  void replay(const Access &access);
  bool misses(Size &size, size_t distance, const Use &use) const;

  bool tables_compete_;
  std::vector<Size> sizes_;
  std::vector<Access> pending_;
  size_t replay_at_ = 0, most_tables_ = 0;
  std::vector<Use> stack_;            // the latest is first
  std::vector<uint64_t> first_tries_; // by PE; UINT64_MAX unless it has missed
  uint64_t order_ = 0;
};

} // namespace davit::pmca
