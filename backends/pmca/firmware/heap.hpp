// The scratchpads' allocator.
#pragma once

#include "backends/pmca/registers.hpp"

namespace davit::firmware::heap {

// The runtime's blocks come from the low end and the kernel's from the high end, so a kernel that
// writes beyond its block leaves the scratchpad, and faults, sooner than it harms the runtime.
enum class End : uint8_t { low, high };

// Null when there is no room.
void *allocate(pmca::Arena &arena, size_t bytes, End end);
size_t largest_block(pmca::Arena &arena);

} // namespace davit::firmware::heap
