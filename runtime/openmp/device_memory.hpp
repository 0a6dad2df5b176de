// The memory that libomptarget holds for its devices. Any thread may call any member.
#pragma once

#include <davit/backend.h>

#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

namespace davit::openmp {

class DeviceMemory {
public:
  using Extents = std::shared_ptr<const std::vector<davit_extent>>;

  struct Buffer {
    char *address;
    size_t bytes;
    char *host;            // what it was allocated for; null if for nothing
    std::thread::id maker; // the thread that allocated it
    unsigned pins = 0;
  };

  // Never destroyed, since libomptarget frees memory while the process exits.
  static DeviceMemory &instance();

  void allocated(void *address, size_t bytes, void *host = nullptr);
  // Blocks while the buffer is pinned.
  void freed(void *address);
  // libomptarget loads a copy of each image for each device. Its variables are device memory.
  void image_loaded(const void *address_in_image, int device);
  // libomptarget has started afresh, and all that it held is gone.
  void clear();

  // All of it, in address order. A kernel can reach any of it through a pointer, mapped or not.
  Extents extents();
  // The buffers that were allocated for host memory, on any device.
  std::vector<Buffer> copies();
  // Keeps the buffer that begins at `address` from being freed. False if it is gone already.
  bool pin(void *address);
  void unpin(void *address);
  // The device whose image holds this code.
  std::optional<int> device_of(const void *code);

private:
  struct Code {
    uintptr_t begin, end;
    int device;
  };

  std::mutex mutex_;
  std::condition_variable unpinned_;
  std::map<void *, Buffer> buffers_;
  std::vector<Code> code_;
  Extents extents_; // null when `buffers_` has changed since
};

} // namespace davit::openmp
