// Finds the program's own OpenMP runtime by name, since a program without OpenMP has none.
#pragma once

#include "runtime/openmp/region.h"

#include <cstdint>
#include <utility>

namespace davit::firmware::openmp {

// Only the thread that runs the job may use these.

// Stands for the OpenMP libraries that were last noticed. The program may open and close them.
extern uintptr_t host_libraries;
// Brings that up to date, and returns whether it changed.
bool notice_host_libraries();

void *find_host_routine(const char *name);

template <typename Function> Function *host_routine(const char *name) {
  return reinterpret_cast<Function *>(find_host_routine(name));
}

// Calls a routine of the host's runtime, or gives the `absent` value if there is none.
#define DAVIT_ASK_HOST(name, type, absent, ...)                                                    \
  [&] {                                                                                            \
    static decltype(host_routine<type>("")) routine;                                               \
    static uintptr_t found_among;                                                                  \
    if (std::exchange(found_among, host_libraries) != host_libraries)                              \
      routine = host_routine<type>(#name);                                                         \
    return routine ? routine(__VA_ARGS__) : (absent);                                              \
  }()

} // namespace davit::firmware::openmp
