#include "runtime/openmp/mapping.hpp"

#include <sys/mman.h>
#include <unistd.h>

namespace davit::openmp {

bool Mapping::host_is_readable() const {
  // Linux before 5.14 can say only whether the pages exist.
  static const bool knows_rights = madvise(nullptr, 0, MADV_POPULATE_READ) == 0;
  const size_t lead = uintptr_t(host) % getpagesize();
  return (knows_rights ? madvise(host - lead, lead + bytes, MADV_POPULATE_READ)
                       : msync(host - lead, lead + bytes, MS_ASYNC)) == 0;
}

} // namespace davit::openmp
