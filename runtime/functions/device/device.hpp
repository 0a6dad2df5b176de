// The standard functions on a PMCA's PEs. Each needs a job that passed `check`, and runs on the
// job's initial thread. Jobs come by value, so that their fields lie in L1 and not in shared
// memory.
#pragma once

#include "runtime/functions/reference/jobs.hpp"

#include <davit/davit.h>

#include <string_view>

namespace davit::functions::device {

void run(Copy job);
void run(Sgemm job);
void run(Blur job);
void run(Convolve job);
void run(MaxPool job);
void run(Integral job);
void run(FastHessian job);
void run(Match job);

// The function to register for `name`, which takes the arguments one by one; null if there is none.
davit_code entry(std::string_view name);

} // namespace davit::functions::device
