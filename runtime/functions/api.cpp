// Registers the standard functions with the core, and turns typed calls into calls by handle.
#include "runtime/functions/device/device.hpp"
#include "runtime/functions/reference/reference.hpp"
#include "runtime/functions/software/software.hpp"

#include <davit/davit.h>

#include <atomic>
#include <cstdio>

namespace davit::functions {
namespace {

davit_value pack(size_t value) { return {.u64 = value}; }
davit_value pack(uint32_t value) { return {.u64 = value}; }
davit_value pack(const void *value) { return {.pointer = const_cast<void *>(value)}; }
davit_value pack(float value) {
  davit_value packed{};
  packed.f32 = value;
  return packed;
}

template <class Job> std::atomic<davit_function> handle;

template <class Job, class... Arguments> void run_in_software(Arguments... arguments) {
  software::run(Job{arguments...});
}

// In plain bytes, since exit handlers may call in after the thread's objects have been destroyed.
const char *keep(const std::string &problem) {
  thread_local char text[256];
  std::snprintf(text, sizeof text, "%s", problem.c_str());
  return text;
}

// A signature says nothing of odd sizes or overlaps.
template <class Job> const char *find_problem(const davit_value *values) {
  const std::string problem = check(unpack<Job>(values)).problem;
  return problem.empty() ? nullptr : keep(problem);
}

template <class... Arguments>
void thunk(davit_code code, const davit_value *values, davit_value *) {
  [&]<size_t... index>(std::index_sequence<index...>) {
    reinterpret_cast<void (*)(Arguments...)>(code)(Argument{values[index]}...);
  }(std::index_sequence_for<Arguments...>());
}

template <class Job, class... Arguments>
davit_status add(davit_status (*)(Arguments...), const char *name, uint32_t flags,
                 const char *signature) {
  const davit_function_desc desc{
      .size = sizeof desc,
      .flags = flags,
      .name = name,
      .signature = signature,
      .software = reinterpret_cast<davit_code>(run_in_software<Job, Arguments...>),
      .device = device::entry(name),
      .thunk = thunk<Arguments...>,
      .check = find_problem<Job>};
  davit_function function{};
  const davit_status status = davit_function_register(&desc, &function);
  if (status == DAVIT_OK)
    handle<Job> = function;
  return status;
}

template <class Job, class... Arguments> davit_status call(Arguments... arguments) noexcept {
  const davit_value values[] = {pack(arguments)...};
  return davit_call(handle<Job>, values, sizeof...(arguments), nullptr);
}

[[gnu::constructor]] void register_on_load() {
  if (davit_register_standard_functions() != DAVIT_OK)
    std::fprintf(stderr, "davit: a standard function is not available: %s\n", davit_last_error());
}

} // namespace
} // namespace davit::functions

using namespace davit::functions;

davit_status davit_register_standard_functions(void) {
  static_assert(sizeof(davit_keypoint) == 5 * 4 && sizeof(davit_neighbours) == 4 * 4);
  // SGEMM and AES may overwrite their own input, so they cannot start again.
  constexpr uint32_t restartable = DAVIT_FUNCTION_RESTARTABLE;
  const davit_status statuses[] = {
      add<Copy>(davit_copy, DAVIT_COPY, restartable,
                "void(out u8 out[bytes], in u8 in[bytes], size bytes)"),
      add<Sgemm>(davit_sgemm, DAVIT_SGEMM, 0,
                 "void(size m, size n, size k, f32 alpha, in f32 a[span(m,lda,k)], size lda, "
                 "in f32 b[span(k,ldb,n)], size ldb, f32 beta, inout f32 c[span(m,ldc,n)], "
                 "size ldc)"),
      add<Blur>(davit_gaussian_blur, DAVIT_GAUSSIAN_BLUR, restartable,
                "void(out u8 out[width*height], in u8 in[width*height], size width, size height, "
                "size size, f32 sigma)"),
      add<Convolve>(davit_convolve, DAVIT_CONVOLVE, restartable,
                    "void(out f32 out[filters*((height+2*padding-size)/stride+1)*"
                    "((width+2*padding-size)/stride+1)], in f32 in[channels*height*width], "
                    "in f32 weights[filters*channels*size*size], in f32 bias[filters], size width, "
                    "size height, size channels, size filters, size size, size stride, "
                    "size padding, u32 activation)"),
      add<MaxPool>(davit_max_pool, DAVIT_MAX_POOL, restartable,
                   "void(out f32 out[channels*((height-size)/stride+1)*((width-size)/stride+1)], "
                   "in f32 in[channels*height*width], size width, size height, size channels, "
                   "size size, size stride)"),
      add<Integral>(davit_integral, DAVIT_INTEGRAL, restartable,
                    "void(out u32 sums[(width+1)*(height+1)], in u8 in[width*height], size width, "
                    "size height)"),
      add<FastHessian>(davit_fast_hessian, DAVIT_FAST_HESSIAN, restartable,
                       "void(inout u32 points[5*capacity], size capacity, out u64 count[1], "
                       "in u32 sums[(width+1)*(height+1)], size width, size height, size octaves, "
                       "f32 threshold)"),
      add<Match>(davit_match, DAVIT_MATCH, restartable,
                 "void(out u32 out[4*query_count], in f32 queries[query_count*length], "
                 "size query_count, in f32 candidates[candidate_count*length], "
                 "size candidate_count, size length)"),
      add<AesCbc>(davit_aes_cbc, DAVIT_AES_CBC, 0,
                  "void(out u8 out[bytes], in u8 in[bytes], size bytes, in u8 key[key_bytes], "
                  "size key_bytes, in u8 iv[16], u32 direction)")};
  davit_status last_failure = DAVIT_OK; // the one that `davit_last_error` describes
  for (const davit_status status : statuses)
    if (status != DAVIT_OK)
      last_failure = status;
  return last_failure;
}

davit_status davit_copy(void *out, const void *in, size_t bytes) {
  return call<Copy>(out, in, bytes);
}

davit_status davit_sgemm(size_t m, size_t n, size_t k, float alpha, const float *a, size_t lda,
                         const float *b, size_t ldb, float beta, float *c, size_t ldc) {
  return call<Sgemm>(m, n, k, alpha, a, lda, b, ldb, beta, c, ldc);
}

davit_status davit_gaussian_blur(uint8_t *out, const uint8_t *in, size_t width, size_t height,
                                 size_t size, float sigma) {
  return call<Blur>(out, in, width, height, size, sigma);
}

davit_status davit_convolve(float *out, const float *in, const float *weights, const float *bias,
                            size_t width, size_t height, size_t channels, size_t filters,
                            size_t size, size_t stride, size_t padding, uint32_t activation) {
  return call<Convolve>(out, in, weights, bias, width, height, channels, filters, size, stride,
                        padding, activation);
}

davit_status davit_max_pool(float *out, const float *in, size_t width, size_t height,
                            size_t channels, size_t size, size_t stride) {
  return call<MaxPool>(out, in, width, height, channels, size, stride);
}

davit_status davit_integral(uint32_t *sums, const uint8_t *in, size_t width, size_t height) {
  return call<Integral>(sums, in, width, height);
}

davit_status davit_fast_hessian(davit_keypoint *points, size_t capacity, uint64_t *count,
                                const uint32_t *sums, size_t width, size_t height, size_t octaves,
                                float threshold) {
  return call<FastHessian>(points, capacity, count, sums, width, height, octaves, threshold);
}

davit_status davit_match(davit_neighbours *out, const float *queries, size_t query_count,
                         const float *candidates, size_t candidate_count, size_t length) {
  return call<Match>(out, queries, query_count, candidates, candidate_count, length);
}

davit_status davit_aes_cbc(void *out, const void *in, size_t bytes, const void *key,
                           size_t key_bytes, const void *iv, uint32_t direction) {
  return call<AesCbc>(out, in, bytes, key, key_bytes, iv, direction);
}
