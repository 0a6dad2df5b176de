// The Remapping Address Block: a fully associative IOTLB that software fills. It has no notion of
// time, so the same model serves the simulator and an instruction-level rig.
#pragma once

#include "backends/pmca/registers.hpp"
#include "backends/soc/units.hpp"

#include <deque>
#include <functional>
#include <optional>
#include <vector>

namespace davit::pmca {

using soc::PhysicalAddress;
using soc::VirtualAddress;

struct Slice {
  VirtualAddress first, last;
  PhysicalAddress physical;
  uint32_t flags = 0; // reg::slice_ bits

  [[nodiscard]] bool enabled() const { return flags & reg::slice_enable; }
  [[nodiscard]] bool allows(bool write) const {
    return flags & (write ? reg::slice_write : reg::slice_read);
  }
  [[nodiscard]] PhysicalAddress translate(VirtualAddress address) const {
    return physical + (address - first);
  }
};

struct Miss {
  VirtualAddress address;
  unsigned pe;
  bool write, prefetch;
};

class Rab {
public:
  Rab(unsigned slices, unsigned fifo_depth);

  // Called with each slice that is about to be disabled.
  std::function<void(const Slice &)> on_disable;

  void clear();
  [[nodiscard]] unsigned size() const { return slices_.size(); }
  [[nodiscard]] const Slice &slice(unsigned index) const { return slices_[index]; }

  // The slice that holds the whole transaction and allows it.
  [[nodiscard]] std::optional<unsigned> lookup(VirtualAddress address, uint64_t bytes,
                                               bool write) const;

  // These fail, and change nothing, for a pinned slice. `enable` also fails for a range that
  // another slice maps, so no address ever hits twice.
  bool enable(unsigned index, const Slice &slice);
  bool disable(unsigned index);

  // A DMA burst pins its slice.
  void pin(unsigned index) { ++pins_[index]; }
  void unpin(unsigned index) { --pins_[index]; }
  [[nodiscard]] bool pinned(unsigned index) const { return pins_[index] != 0; }

  // The invalidation register: disables the slice that maps the address, pinned or not.
  void invalidate(VirtualAddress address);

  // A full FIFO drops the miss, and notes the PE unless it was only prefetching.
  void push_miss(const Miss &miss);
  [[nodiscard]] const Miss *oldest_miss() const { return fifo_.empty() ? nullptr : &fifo_.front(); }
  void pop_miss() { fifo_.pop_front(); }
  // A PE whose miss was dropped, the longest waiting first.
  std::optional<unsigned> pop_dropped();
  [[nodiscard]] uint64_t dropped_misses() const { return dropped_misses_; }

private:
  [[nodiscard]] std::optional<unsigned> overlapping(VirtualAddress first,
                                                    VirtualAddress last) const;
  void turn_off(unsigned index);
  // Nearly every slice maps one page, so a count by page number settles most lookups at once.
  void count(const Slice &slice, unsigned index, int change);

  struct Bucket {
    uint16_t slices = 0;
    uint16_t index_sum = 0; // the slice's index, when there is only one
  };
  static constexpr uint64_t bucket_count = 4096;

  unsigned fifo_depth_;
  std::vector<Slice> slices_;
  std::vector<unsigned> pins_;
  std::vector<Bucket> buckets_;
  std::deque<Miss> fifo_;
  std::deque<unsigned> dropped_;
  uint64_t dropped_misses_ = 0;
};

} // namespace davit::pmca
