// The VMM library's note of which page each data slice maps, and which slice to replace next.
// Reading the RAB's own registers to find a page would take several accesses for every slice.
#pragma once

#include "backends/pmca/firmware/vmm/walker.hpp"

namespace davit::firmware::vmm {

// Starts as zeroes. Slice 0 never maps data, so 0 stands for no slice. The host may disable a slice
// behind its back, so what `find` returns is only a candidate.
class SliceTable {
public:
  [[nodiscard]] unsigned find(uintptr_t page) const {
    unsigned slice = buckets_[bucket_of(page)];
    while (slice && entry(slice).page != page)
      slice = entry(slice).next;
    return slice;
  }

  void add(unsigned slice, uintptr_t page) {
    uint8_t &head = buckets_[bucket_of(page)];
    entry(slice) = {page, head, true};
    head = static_cast<uint8_t>(slice);
  }

  void remove(unsigned slice) {
    Entry &gone = entry(slice);
    if (!gone.listed)
      return;
    uint8_t *link = &buckets_[bucket_of(gone.page)];
    while (*link != slice)
      link = &entry(*link).next;
    *link = gone.next;
    gone.listed = false;
  }

  // Removes a slice that is disabled, and puts it first in line.
  void release(unsigned slice) {
    remove(slice);
    entry(slice).next = free_;
    free_ = static_cast<uint8_t>(slice);
  }

  // A released slice, or else the next of `first` to `end` in turn.
  unsigned next_victim(unsigned first, unsigned end) {
    if (const unsigned slice = free_) {
      free_ = entry(slice).next;
      return slice;
    }
    const unsigned slice = first + turn_;
    turn_ = slice + 1 == end ? 0 : turn_ + 1;
    return slice;
  }

  struct Entry {
    uintptr_t page;
    uint8_t next; // in its bucket, or among the released
    bool listed;
  };

private:
  static constexpr unsigned bucket_count = 128;
  static unsigned bucket_of(uintptr_t page) { return (page >> page_shift) % bucket_count; }

  // One entry for each slice follows this object.
  Entry &entry(unsigned slice) { return reinterpret_cast<Entry *>(this + 1)[slice]; }
  [[nodiscard]] const Entry &entry(unsigned slice) const {
    return reinterpret_cast<const Entry *>(this + 1)[slice];
  }

  uintptr_t turn_;
  uint8_t free_;
  uint8_t buckets_[bucket_count];
};

} // namespace davit::firmware::vmm
