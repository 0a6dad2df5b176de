#include "backends/smmu/process.hpp"

namespace davit::smmu {

uint64_t Process::accessible(HostAddress begin, uint64_t bytes, Access access) {
  uint64_t good = 0;
  while (good < bytes) {
    const auto mapping = mappings_.find(begin + good);
    if (!mapping || !mapping->readable || (access == Access::write && !mapping->writable))
      return good;
    good = mapping->end - begin;
  }
  return bytes;
}

PhysicalAddress Process::frame(HostAddress page) {
  const auto found = frames_.find(page.value);
  if (found != frames_.end())
    return found->second;
  return frames_[page.value] = memory_.add_frame(page);
}

Region Process::region(HostAddress begin, uint64_t bytes) {
  Region region;
  for_each_page(begin, bytes, [&](HostAddress page) {
    const HostAddress first = std::max(page, begin);
    region.push_back(
        {frame(page) + first.page_offset(), std::min(page + page_bytes, begin + bytes) - first});
  });
  return region;
}

} // namespace davit::smmu
