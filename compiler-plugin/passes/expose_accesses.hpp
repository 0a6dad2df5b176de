#pragma once

#include "compiler-plugin/passes/llvm.hpp"

namespace davit::passes {

/// Rewrites what touches memory without a load or a store: by-value arguments, memory intrinsics
/// and masked vector operations. Each becomes plain accesses, or a call to memcpy, memmove or
/// memset.
void expose_accesses(Function &function);

} // namespace davit::passes
