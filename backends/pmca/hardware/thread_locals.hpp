// Each PE's own copies of thread-local variables.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <vector>

namespace davit::pmca {

// PE 0 carries on the calling thread, and so uses that thread's variables. Any other PE gets a
// fresh copy of a library's whole block on first use, and keeps it from job to job.
class ThreadLocals {
public:
  // Before each job, which may run on another thread than the last.
  void begin() { blocks_.clear(); }
  void *address_for(unsigned pe, void *native);

private:
  // One library's thread-local block on the calling thread.
  struct Block {
    char *begin;
    size_t bytes, alignment;
    const char *image;
    size_t image_bytes;
  };
  struct Copy {
    std::vector<char> storage;
    char *begin;
  };

  const Block *block_of(const char *native);

  std::vector<Block> blocks_;
  std::map<std::tuple<unsigned, const char *, size_t>, Copy> copies_; // by PE, image and size
};

} // namespace davit::pmca
