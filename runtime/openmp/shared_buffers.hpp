// The buffers that a construct's map clauses name and that stay where they are, as under unified
// shared memory. A back end may map them ahead of the kernel.
#pragma once

#include <davit/backend.h>

#include <vector>

namespace davit::openmp {

// `arguments` is what Clang passed to __tgt_target_kernel. Leaves out what is smaller than a page.
std::vector<davit_extent> shared_buffers(const void *arguments, int device);

} // namespace davit::openmp
