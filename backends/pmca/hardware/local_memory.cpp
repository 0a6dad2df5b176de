#include "backends/pmca/hardware/local_memory.hpp"

#include <sys/mman.h>
#include <system_error>

namespace davit::pmca {

LocalMemory::LocalMemory(const Config &config, unsigned stacks)
    : l1_bytes_(config.l1_bytes), l2_bytes_(config.l2_bytes), stack_bytes_(config.stack_bytes),
      pes_(config.pes), l1_stride_(l1_bytes_ + gap), l2_offset_(gap + config.clusters * l1_stride_),
      stacks_offset_(l2_offset_ + l2_bytes_ + gap), stack_stride_(gap + stack_bytes_),
      bytes_(stacks_offset_ + stacks * stack_stride_ + gap),
      base_(static_cast<char *>(
          mmap(nullptr, bytes_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0))) {
  const auto refuse = [this] {
    const int error = errno;
    if (base_ != MAP_FAILED)
      munmap(base_, bytes_);
    throw std::system_error(error, std::generic_category(),
                            "cannot map the PEs' stacks and scratchpads (lower pmca.stack or "
                            "pmca.clusters, or raise `ulimit -v`)");
  };
  const auto open = [&](char *begin, uint64_t bytes) {
    if (mprotect(begin, bytes, PROT_READ | PROT_WRITE) != 0)
      refuse();
  };
  if (base_ == MAP_FAILED)
    refuse();
  madvise(base_, bytes_, MADV_NOHUGEPAGE); // a PE mostly uses a few pages of its stack
  for (unsigned cluster = 0; cluster < config.clusters; ++cluster)
    open(l1(cluster), l1_bytes_);
  open(l2(), l2_bytes_);
  for (unsigned stack = 0; stack < stacks; ++stack)
    open(base_ + stacks_offset_ + stack * stack_stride_ + gap, stack_bytes_);
}

LocalMemory::~LocalMemory() { munmap(base_, bytes_); }

char *LocalMemory::stack_top(unsigned stack) const {
  return base_ + stacks_offset_ + (stack + 1) * stack_stride_ - stack % 16 * 192;
}

LocalMemory::Place LocalMemory::place_of(soc::HostAddress address) const {
  const uint64_t offset = address - soc::host_address(base_);
  if (offset >= stacks_offset_) {
    const uint64_t within = offset - stacks_offset_;
    return {Kind::stack, unsigned(within / stack_stride_ / pes_), within % stack_stride_ >= gap};
  }
  if (offset >= l2_offset_)
    return {Kind::l2, 0, offset - l2_offset_ < l2_bytes_};
  if (offset < gap)
    return {Kind::l1, 0, false};
  return {Kind::l1, unsigned((offset - gap) / l1_stride_), (offset - gap) % l1_stride_ < l1_bytes_};
}

} // namespace davit::pmca
