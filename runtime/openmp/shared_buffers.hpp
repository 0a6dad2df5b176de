// The buffers that a construct's map clauses name and that stay where they are, as under unified
// shared memory. A back end may map them ahead of the kernel.
#pragma once

#include <davit/backend.h>

#include <vector>

namespace davit::openmp {

// How every version of the arguments of __tgt_target_kernel begins. Keep a copy: libomptarget
// overwrites `count` before it launches.
struct KernelArguments {
  uint32_t version, count;
  void **bases, **pointers;
  int64_t *sizes, *map_types;
};

// Leaves out what is smaller than a page.
std::vector<davit_extent> shared_buffers(const KernelArguments &kernel, int device);

} // namespace davit::openmp
