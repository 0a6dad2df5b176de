// Where a job enters the PEs. The core finds the twins of these functions by their addresses.
#include "runtime/functions/device/device.hpp"

namespace davit::functions::device {
namespace {

template <class Job, class... Arguments> void enter(Arguments... arguments) {
  run(Job{arguments...});
}

template <class Job, class... Arguments> davit_code code(davit_status (*)(Arguments...)) {
  return reinterpret_cast<davit_code>(enter<Job, Arguments...>);
}

} // namespace

davit_code entry(std::string_view name) {
  const std::pair<std::string_view, davit_code> entries[] = {
      {DAVIT_COPY, code<Copy>(davit_copy)},
      {DAVIT_SGEMM, code<Sgemm>(davit_sgemm)},
      {DAVIT_GAUSSIAN_BLUR, code<Blur>(davit_gaussian_blur)},
      {DAVIT_CONVOLVE, code<Convolve>(davit_convolve)},
      {DAVIT_MAX_POOL, code<MaxPool>(davit_max_pool)},
      {DAVIT_INTEGRAL, code<Integral>(davit_integral)},
      {DAVIT_FAST_HESSIAN, code<FastHessian>(davit_fast_hessian)},
      {DAVIT_MATCH, code<Match>(davit_match)}};
  for (const auto &[known, found] : entries)
    if (known == name)
      return found;
  return nullptr;
}

} // namespace davit::functions::device
