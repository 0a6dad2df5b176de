#include "runtime/openmp/shared_buffers.hpp"

#include <omp.h>

namespace davit::openmp {
namespace {

constexpr int64_t to_and_from = 0x3; // the same bits as davit_direction's
constexpr int64_t private_or_literal = 0x180;
constexpr int64_t page_bytes = 4096;

} // namespace

std::vector<davit_extent> shared_buffers(const KernelArguments &kernel, int device) {
  std::vector<davit_extent> buffers;
  for (uint32_t index = 0; index < kernel.count; ++index) {
    const int64_t type = kernel.map_types[index];
    if (kernel.sizes[index] >= page_bytes && (type & to_and_from) && !(type & private_or_literal) &&
        !omp_target_is_present(kernel.pointers[index], device))
      buffers.push_back({.address = kernel.pointers[index],
                         .bytes = size_t(kernel.sizes[index]),
                         .argument = UINT32_MAX,
                         .direction = uint32_t(type & to_and_from)});
  }
  return buffers;
}

} // namespace davit::openmp
