// Working memory for code on the PEs.
#pragma once

#include <davit/device.h>

#include <omp.h>

#include <cstddef>
#include <new>

namespace davit::functions::device {

// What each PE of the next parallel region may take from L1. Call it outside the region.
inline size_t l1_share() {
  constexpr size_t kept_back = 2048, per_block = 64; // for the OpenMP runtime and the allocator
  const size_t available = davit_scratch_available(DAVIT_L1);
  const auto pes = static_cast<size_t>(omp_get_max_threads());
  return available > kept_back + pes * per_block ? (available - kept_back) / pes - per_block : 0;
}

// In L1 if it fits in `share`, and otherwise on the heap: slower, but any size of job runs on any
// size of scratchpad. If the heap is full too, the job faults.
class Workspace {
public:
  Workspace(size_t bytes, size_t share)
      : in_l1_(bytes <= share),
        memory_(in_l1_ ? davit_scratch_alloc(DAVIT_L1, bytes ? bytes : 1) : operator new(bytes)) {}
  ~Workspace() {
    if (in_l1_)
      davit_scratch_free(memory_);
    else
      operator delete(memory_);
  }
  Workspace(const Workspace &) = delete;
  Workspace &operator=(const Workspace &) = delete;

  template <class T> T *at(size_t byte = 0) const {
    return reinterpret_cast<T *>(static_cast<char *>(memory_) + byte);
  }

private:
  bool in_l1_;
  void *memory_;
};

template <class T> davit_dma start_copy(T *to, const T *from, size_t count) {
  return count ? davit_dma_start(to, from, count * sizeof(T)) : 0;
}

} // namespace davit::functions::device
