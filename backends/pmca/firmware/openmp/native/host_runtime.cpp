#include "backends/pmca/firmware/openmp/native/host_runtime.hpp"

#include <cstring>
#include <dlfcn.h>
#include <link.h>

namespace davit::firmware::openmp {

uintptr_t host_libraries = 0;

// Unlike dlopen and dlsym, this is quick, and does not wait for another thread's constructors.
bool notice_host_libraries() {
  uintptr_t sum = 1; // the program itself may hold a runtime
  const auto visit = [](dl_phdr_info *object, size_t, void *context) {
    if (const char *file = std::strrchr(object->dlpi_name, '/'); file && std::strstr(file, "omp"))
      *static_cast<uintptr_t *>(context) += object->dlpi_addr;
    return 0;
  };
  dl_iterate_phdr(visit, &sum);
  return std::exchange(host_libraries, sum) != sum;
}

// The bridge and its libraries come first: a plugin opened with RTLD_LOCAL keeps them out of the
// global scope.
void *find_host_routine(const char *name) {
  static void *bridge = nullptr;
  if (!bridge)
    bridge = dlopen(DAVIT_OMP_LIBRARY, RTLD_LAZY | RTLD_NOLOAD);
  return dlsym(bridge ? bridge : RTLD_DEFAULT, name);
}

} // namespace davit::firmware::openmp
