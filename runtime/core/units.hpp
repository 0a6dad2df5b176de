// The compiled units that are loaded, and their twins. Any thread may call these.
#pragma once

#include <davit/abi.h>

#include <atomic>
#include <mutex>
#include <vector>

namespace davit::core {

class Units {
public:
  static Units &instance();

  // Throws Error if the unit was compiled for another ABI.
  void add(davit_unit *unit);
  void remove(davit_unit *unit);

  uint64_t generation() const { return generation_.load(std::memory_order_acquire); }
  void for_each(void (*visit)(void *, davit_unit *), void *context);

  // Null if the function has none. Searches every unit.
  void *twin_of(void *native);

  // Held across a fork.
  std::mutex &mutex() { return mutex_; }

private:
  std::mutex mutex_;
  std::vector<davit_unit *> units_;
  std::atomic<uint64_t> generation_{1};
};

} // namespace davit::core
