// Keeps `map` true of the host's variables that a kernel reaches by name.
#pragma once

#include "runtime/openmp/shared_buffers.hpp"

#include <davit/abi.h>

#include <functional>

namespace davit::openmp {

// Calls `launch`, during which the kernel's device code finds each such variable in its copy on
// `device`, if it has one. Host code cannot be redirected, so where that could see or make a
// difference between a variable and its copy, this fails as davit_rt_fail does.
//
// Any thread may call it. A kernel that is redirected waits for the others that reach such
// variables, and they for it.
void launch_with_mapped_globals(const davit_kernel &kernel, const KernelArguments &arguments,
                                int device, const std::function<void()> &launch);

} // namespace davit::openmp
