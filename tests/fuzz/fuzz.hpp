// What a fuzzer needs: its entry point, and a way to state an invariant.
#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string_view>

namespace davit::fuzz {

// Each fuzzer defines this. An exception that leaves it is a finding.
void test_one(std::string_view input);

[[noreturn]] inline void broken(const char *invariant, const char *file, int line) {
  std::fprintf(stderr, "davit: %s:%d: this does not hold: %s\n", file, line, invariant);
  std::abort();
}

} // namespace davit::fuzz

// Ends the run unless the condition holds, and libFuzzer then saves the input.
#define INVARIANT(...)                                                                             \
  ((__VA_ARGS__) ? void() : ::davit::fuzz::broken(#__VA_ARGS__, __FILE__, __LINE__))

extern "C" [[gnu::used]] inline int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  davit::fuzz::test_one({reinterpret_cast<const char *>(data), size});
  return 0;
}
