// Finds the program's own OpenMP runtime by name, since a program without OpenMP has none.
#pragma once

#include "runtime/openmp/region.h"

#include <dlfcn.h>

namespace davit::firmware::openmp {

// The bridge and its libraries come first: a plugin opened with RTLD_LOCAL keeps them out of the
// global scope.
template <typename Function> Function *host_routine(const char *name) {
  static void *const bridge = dlopen(DAVIT_OMP_LIBRARY, RTLD_LAZY | RTLD_NOLOAD);
  return reinterpret_cast<Function *>(dlsym(bridge ? bridge : RTLD_DEFAULT, name));
}

// Calls a routine of the host's runtime, or gives the `absent` value if there is none.
#define DAVIT_ASK_HOST(name, type, absent, ...)                                                    \
  [&] {                                                                                            \
    static auto *const routine = host_routine<type>(#name);                                        \
    return routine ? routine(__VA_ARGS__) : (absent);                                              \
  }()

} // namespace davit::firmware::openmp
