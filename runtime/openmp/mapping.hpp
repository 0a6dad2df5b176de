// Host memory and its copy on one device.
#pragma once

#include <cstddef>
#include <cstdint>

namespace davit::openmp {

struct Mapping {
  char *host, *copy;
  size_t bytes;
  void *buffer = nullptr; // what libomptarget allocated, if it did
  uint64_t serial = 0;    // of the buffer
  bool by_this_thread = false;

  [[nodiscard]] bool holds(const void *address) const {
    return uintptr_t(address) - uintptr_t(host) < bytes;
  }
  // Also for the base of a section, which lies before it.
  [[nodiscard]] void *translate(const void *address) const {
    return reinterpret_cast<void *>(uintptr_t(copy) + uintptr_t(address) - uintptr_t(host));
  }
  // A program may free its memory and leave it mapped.
  [[nodiscard]] bool host_is_readable() const;
};

} // namespace davit::openmp
