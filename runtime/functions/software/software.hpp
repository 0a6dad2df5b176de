// The standard functions on the host's CPUs. Each needs a job that passed `check`, and blocks until
// it is done. Any thread may call them. They throw std::bad_alloc, and AES std::runtime_error.
#pragma once

#include "runtime/functions/reference/jobs.hpp"

namespace davit::functions::software {

void run(const Copy &job);
void run(const Sgemm &job);
void run(const Blur &job);
void run(const Convolve &job);
void run(const MaxPool &job);
void run(const Integral &job);
void run(const FastHessian &job);
void run(const Match &job);
void run(const AesCbc &job);

} // namespace davit::functions::software
