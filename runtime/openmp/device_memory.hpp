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
    uint64_t serial;       // tells it from an earlier one at the same address
    unsigned pins = 0;
  };

  // Never destroyed, since libomptarget frees memory while the process exits.
  static DeviceMemory &instance();

  void allocated(void *address, size_t bytes, void *host = nullptr);
  // Blocks while the buffer is pinned.
  void freed(void *address);
  // libomptarget loads a copy of each image for each device. Its variables are device memory.
  void image_loaded(const void *address_in_image, int device);
  // The host's side of a `declare target` variable.
  void declared(void *host, size_t bytes);
  // libomptarget has started afresh, and all that it held is gone.
  void clear();

  // All of it, in address order. A kernel can reach any of it through a pointer, mapped or not.
  Extents extents();
  // The buffers that were allocated for host memory, on any device.
  std::vector<Buffer> copies();
  // Some may have gone with their library.
  std::map<char *, size_t> declared_variables();
  // Keeps the buffer that begins at `address` from being freed. False if it is gone already. The
  // holder of a pin must wait for nothing, since it may hold up a thread inside libomptarget.
  bool pin(void *address, uint64_t serial);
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
  uint64_t serials_ = 0;
  std::map<char *, size_t> declared_;
  std::vector<Code> code_;
  Extents extents_; // null when `buffers_` has changed since
};

} // namespace davit::openmp
