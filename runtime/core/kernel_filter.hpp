// The setting run.kernels: which kernels go to the device. Any thread may use it; it takes no lock.
#pragma once

#include <davit/backend.h>

#include <atomic>
#include <deque>
#include <string>

namespace davit::core {

class KernelFilter {
public:
  // Throws Error if the text holds no pattern.
  explicit KernelFilter(std::string_view text);

  bool picks_all() const { return patterns_.size() == 1 && patterns_.front().glob == "*"; }
  bool picks(const davit_task &task);

  // Names each pattern that matched none of the jobs that were bound for a device.
  void warn_of_unused() const;

private:
  struct Pattern {
    std::string glob;
    std::atomic<bool> has_matched{false};
  };
  std::deque<Pattern> patterns_;
  std::atomic<bool> was_asked_{false};
};

} // namespace davit::core
