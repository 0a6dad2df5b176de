#include "runtime/openmp/device_memory.hpp"

#include <link.h>

#include <algorithm>
#include <span>

namespace davit::openmp {
namespace {

struct Segment {
  uintptr_t begin, end;
  uint32_t flags;
};

// The loaded segments of the object that holds `address`.
std::vector<Segment> segments_around(const void *address) {
  struct Search {
    uintptr_t address;
    std::vector<Segment> segments;
  } search{reinterpret_cast<uintptr_t>(address), {}};
  const auto visit = [](dl_phdr_info *object, size_t, void *context) -> int {
    auto &[wanted, segments] = *static_cast<Search *>(context);
    bool found = false;
    for (const auto &header : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
      if (header.p_type != PT_LOAD)
        continue;
      const uintptr_t begin = object->dlpi_addr + header.p_vaddr;
      segments.push_back({begin, begin + header.p_memsz, header.p_flags});
      found |= wanted - begin < header.p_memsz;
    }
    if (!found)
      segments.clear();
    return found;
  };
  dl_iterate_phdr(visit, &search);
  return search.segments;
}

} // namespace

DeviceMemory &DeviceMemory::instance() {
  static auto *const memory = new DeviceMemory;
  return *memory;
}

void DeviceMemory::allocated(void *address, size_t bytes, void *host) {
  const std::lock_guard lock(mutex_);
  buffers_[address] = {static_cast<char *>(address), bytes, static_cast<char *>(host),
                       std::this_thread::get_id(), ++serials_};
  extents_.reset();
}

void DeviceMemory::freed(void *address) {
  std::unique_lock lock(mutex_);
  unpinned_.wait(lock, [&] {
    const auto found = buffers_.find(address);
    return found == buffers_.end() || found->second.pins == 0;
  });
  buffers_.erase(address);
  extents_.reset();
}

void DeviceMemory::image_loaded(const void *address_in_image, int device) {
  for (const auto &[begin, end, flags] : segments_around(address_in_image)) {
    if (flags & PF_W)
      allocated(reinterpret_cast<void *>(begin), end - begin);
    if (flags & PF_X) {
      const std::lock_guard lock(mutex_);
      code_.push_back({begin, end, device});
    }
  }
}

void DeviceMemory::declared(void *host, size_t bytes) {
  const std::lock_guard lock(mutex_);
  declared_[static_cast<char *>(host)] = bytes;
}

void DeviceMemory::clear() {
  const std::lock_guard lock(mutex_);
  buffers_.clear();
  code_.clear();
  extents_.reset();
}

DeviceMemory::Extents DeviceMemory::extents() {
  const std::lock_guard lock(mutex_);
  if (!extents_) {
    std::vector<davit_extent> list;
    list.reserve(buffers_.size());
    for (const auto &[address, buffer] : buffers_)
      list.push_back({address, buffer.bytes, UINT32_MAX, DAVIT_INOUT, 0, DAVIT_EXTENT_DEVICE_COPY});
    extents_ = std::make_shared<const std::vector<davit_extent>>(std::move(list));
  }
  return extents_;
}

std::vector<DeviceMemory::Buffer> DeviceMemory::copies() {
  const std::lock_guard lock(mutex_);
  std::vector<Buffer> list;
  for (const auto &[address, buffer] : buffers_)
    if (buffer.host)
      list.push_back(buffer);
  return list;
}

std::map<char *, size_t> DeviceMemory::declared_variables() {
  const std::lock_guard lock(mutex_);
  return declared_;
}

bool DeviceMemory::pin(void *address, uint64_t serial) {
  const std::lock_guard lock(mutex_);
  const auto found = buffers_.find(address);
  if (found == buffers_.end() || found->second.serial != serial)
    return false;
  ++found->second.pins;
  return true;
}

void DeviceMemory::unpin(void *address) {
  const std::lock_guard lock(mutex_);
  if (const auto found = buffers_.find(address); found != buffers_.end())
    --found->second.pins;
  unpinned_.notify_all();
}

std::optional<int> DeviceMemory::device_of(const void *code) {
  const auto address = reinterpret_cast<uintptr_t>(code);
  const std::lock_guard lock(mutex_);
  const auto found = std::ranges::find_if(
      code_, [&](const Code &range) { return range.begin <= address && address < range.end; });
  return found == code_.end() ? std::nullopt : std::optional(found->device);
}

} // namespace davit::openmp
