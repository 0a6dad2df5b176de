// Compiles a kernel once for each vector width, and picks the width at run time.
#pragma once

#include <cstddef>
#include <cstdlib>
#include <cstring>

// Code takes on the instruction set of the function that it is inlined into. Separate files with
// their own -m flags would not do: the linker may keep their copy of any shared inline function.
#define DAVIT_INLINE [[gnu::always_inline]] inline

namespace davit::functions::software {

template <class T, size_t lanes> using Vector [[gnu::vector_size(sizeof(T) * lanes)]] = T;

template <class V> DAVIT_INLINE V load(const void *from) {
  V value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

template <class V> DAVIT_INLINE void store(void *to, const V &value) {
  std::memcpy(to, &value, sizeof value);
}

#ifdef __x86_64__
// The variable lets the code for older CPUs be tested on newer ones.
inline const bool use_avx2 = [] {
  __builtin_cpu_init();
  return __builtin_cpu_supports("avx2") && !std::getenv("DAVIT_NO_AVX2");
}();

template <class Kernel, class... Arguments>
[[gnu::target("avx2")]] void run_with_avx2(const Arguments &...arguments) {
  Kernel::template run<32>(arguments...);
}
#endif

// Calls `Kernel::run<bytes in a vector register>(arguments...)`, which must be DAVIT_INLINE.
template <class Kernel, class... Arguments> void run_vectorised(const Arguments &...arguments) {
#ifdef __x86_64__
  if (use_avx2)
    return run_with_avx2<Kernel>(arguments...);
#endif
  Kernel::template run<16>(arguments...); // SSE2 or Neon
}

} // namespace davit::functions::software
