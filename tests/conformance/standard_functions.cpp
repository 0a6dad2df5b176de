// The standard functions give the reference's results on every back end.
#include "tests/functions/nist.hpp"
#include "tests/functions/samples.hpp"
#include "tests/support/catch.hpp"

#include <davit/davit.h>

#include <algorithm>
#include <string_view>

using namespace davit::test;
namespace functions = davit::functions;

namespace {

// A real device may list a function and still refuse some arguments, so only simulated ones count.
bool simulated_device_lists(std::string_view function) {
  uint32_t count = 0;
  REQUIRE(davit_device_count(&count) == DAVIT_OK);
  for (uint32_t index = 0; index < count; ++index) {
    davit_device_info device{.size = sizeof device};
    REQUIRE(davit_device_describe(index, &device) == DAVIT_OK);
    if (device.flags & DAVIT_DEVICE_SIMULATED)
      for (const char *const *name = device.functions; name && *name; ++name)
        if (function == *name)
          return true;
  }
  return false;
}

// Passes on the result of a call to `function`. A fallback gives the right result too, so this
// checks that a device which lists the function ran it.
template <class Result> Result offloaded(std::string_view function, Result result) {
  if (simulated_device_lists(function)) {
    davit_job_info call{.size = sizeof call};
    REQUIRE(davit_last_call(&call) == DAVIT_OK);
    INFO(function << " did not run on the device: " << call.reason << call.message);
    CHECK(std::string(call.backend) == davit_backend_name());
  }
  return result;
}

} // namespace

TEST_CASE("copy moves any number of bytes between any addresses", "[functions]") {
  const Bytes in = random_bytes(70'000);
  for (const size_t bytes : {0, 1, 4095, 4096, 69'997}) {
    CAPTURE(bytes);
    CHECK(compare_outputs<uint8_t>(
              bytes,
              [&](uint8_t *out) { return offloaded(DAVIT_COPY, davit_copy(out, &in[3], bytes)); },
              [&](uint8_t *out) { std::copy_n(&in[3], bytes, out); }) == -1);
  }
}

TEST_CASE("SGEMM is within rounding of the exact product, and keeps off the gaps", "[functions]") {
  CHECK(offloaded(DAVIT_SGEMM, sgemm_errors(1, 1, 1, 0, 1, 0)) == 0);
  CHECK(offloaded(DAVIT_SGEMM, sgemm_errors(32, 32, 32, 0, 1, 0)) == 0);
  CHECK(offloaded(DAVIT_SGEMM, sgemm_errors(37, 70, 45, 3, -0.5F, 2)) == 0);
  CHECK(offloaded(DAVIT_SGEMM, sgemm_errors(3, 1, 200, 1, 2, 1)) == 0);
  CHECK(offloaded(DAVIT_SGEMM, sgemm_errors(5, 6, 0, 2, 1, 0.25F)) == 0);
  CHECK(offloaded(DAVIT_SGEMM, sgemm_errors(0, 6, 4, 0, 1, 1)) == 0);
  CHECK(offloaded(DAVIT_SGEMM, sgemm_errors(6, 0, 4, 1, 1, 1)) == 0);
}

TEST_CASE("SGEMM ignores an operand whose factor is zero", "[functions]") {
  const Floats nans(4, NAN), a{1, 2, 3, 4};
  Floats c = nans;
  REQUIRE(offloaded(DAVIT_SGEMM,
                    davit_sgemm(2, 2, 2, 1, a.data(), 2, a.data(), 2, 0, c.data(), 2)) == DAVIT_OK);
  CHECK(c == Floats{7, 10, 15, 22});
  REQUIRE(offloaded(DAVIT_SGEMM, davit_sgemm(2, 2, 2, 0, nans.data(), 2, nans.data(), 2, 2,
                                             c.data(), 2)) == DAVIT_OK);
  CHECK(c == Floats{14, 20, 30, 44});
}

TEST_CASE("SGEMM updates one block of a matrix from two others", "[functions]") {
  Floats all{0, 1, 2, //
             3, 4, 5, //
             6, 7, 8};
  REQUIRE(offloaded(DAVIT_SGEMM, davit_sgemm(2, 2, 1, -1, &all[3], 3, &all[1], 3, 1, &all[4], 3)) ==
          DAVIT_OK);
  CHECK(all == Floats{0, 1, 2, 3, 1, -1, 6, 1, -4});
}

TEST_CASE("blur gives the reference's bits, even where the kernel exceeds the image",
          "[functions]") {
  CHECK(offloaded(DAVIT_GAUSSIAN_BLUR, blur_differs(67, 45, 3, 0.8F)) == -1);
  CHECK(offloaded(DAVIT_GAUSSIAN_BLUR, blur_differs(64, 9, 5, 1)) == -1);
  CHECK(offloaded(DAVIT_GAUSSIAN_BLUR, blur_differs(33, 20, 7, 1.5F)) == -1);
  CHECK(offloaded(DAVIT_GAUSSIAN_BLUR, blur_differs(700, 10, 41, 7)) == -1);
  CHECK(offloaded(DAVIT_GAUSSIAN_BLUR, blur_differs(40, 3, 127, 30)) == -1);
  CHECK(offloaded(DAVIT_GAUSSIAN_BLUR, blur_differs(50, 4, 1, 1)) == -1);
  CHECK(offloaded(DAVIT_GAUSSIAN_BLUR, blur_differs(1, 1, 5, 1)) == -1);
  CHECK(offloaded(DAVIT_GAUSSIAN_BLUR, blur_differs(2, 30, 9, 2)) == -1);
  CHECK(offloaded(DAVIT_GAUSSIAN_BLUR, blur_differs(0, 5, 3, 1)) == -1);
}

TEST_CASE("convolution gives the reference's bits for any stride and padding", "[functions]") {
  CHECK(offloaded(DAVIT_CONVOLVE, convolve_differs({13, 13, 5, 35, 3, 1, 1}, DAVIT_RELU)) == -1);
  CHECK(offloaded(DAVIT_CONVOLVE, convolve_differs({39, 31, 3, 6, 11, 4, 2}, DAVIT_RELU)) == -1);
  CHECK(offloaded(DAVIT_CONVOLVE, convolve_differs({70, 20, 1, 1, 5, 1, 0}, DAVIT_LINEAR)) == -1);
  CHECK(offloaded(DAVIT_CONVOLVE, convolve_differs({17, 12, 2, 3, 2, 5, 3}, DAVIT_LINEAR)) == -1);
  CHECK(offloaded(DAVIT_CONVOLVE, convolve_differs({6, 6, 4, 9, 6, 1, 0}, DAVIT_LINEAR)) == -1);
  CHECK(offloaded(DAVIT_CONVOLVE, convolve_differs({4, 4, 0, 2, 3, 1, 0}, DAVIT_RELU)) == -1);
  CHECK(offloaded(DAVIT_CONVOLVE, convolve_differs({4, 4, 2, 0, 3, 1, 0}, DAVIT_RELU)) == -1);
}

TEST_CASE("convolution does not flip its weights", "[functions]") {
  const Floats in{1, 2, 3, 4, 5, 6}, weights{1, 10, 100, 1000}, bias{0.5F};
  Floats out(2);
  REQUIRE(
      offloaded(DAVIT_CONVOLVE, davit_convolve(out.data(), in.data(), weights.data(), bias.data(),
                                               3, 2, 1, 1, 2, 1, 0, DAVIT_LINEAR)) == DAVIT_OK);
  CHECK(out == Floats{5421.5F, 6532.5F});
}

TEST_CASE("max pooling gives the reference's bits", "[functions]") {
  CHECK(offloaded(DAVIT_MAX_POOL, max_pool_differs(55, 27, 3, 3, 2)) == -1);
  CHECK(offloaded(DAVIT_MAX_POOL, max_pool_differs(41, 6, 2, 2, 1)) == -1);
  CHECK(offloaded(DAVIT_MAX_POOL, max_pool_differs(20, 21, 1, 2, 7)) == -1);
  CHECK(offloaded(DAVIT_MAX_POOL, max_pool_differs(5, 5, 9, 5, 1)) == -1);
  CHECK(offloaded(DAVIT_MAX_POOL, max_pool_differs(5, 5, 0, 2, 2)) == -1);
}

TEST_CASE("max pooling skips NaN, and gives one kind of zero", "[functions]") {
  const Floats in{NAN, -3,  NAN, NAN, -0.0F, -1, //
                  -2,  NAN, NAN, NAN, -1,    -1};
  Floats out(3);
  REQUIRE(offloaded(DAVIT_MAX_POOL, davit_max_pool(out.data(), in.data(), 6, 2, 1, 2, 2)) ==
          DAVIT_OK);
  CHECK(first_difference(out, {-2, -INFINITY, 0}) == -1);
}

TEST_CASE("the integral image gives the reference's bits", "[functions]") {
  CHECK(offloaded(DAVIT_INTEGRAL, integral_differs(131, 77)) == -1);
  CHECK(offloaded(DAVIT_INTEGRAL, integral_differs(16, 64)) == -1);
  CHECK(offloaded(DAVIT_INTEGRAL, integral_differs(9000, 3)) == -1);
  CHECK(offloaded(DAVIT_INTEGRAL, integral_differs(1, 1)) == -1);
  CHECK(offloaded(DAVIT_INTEGRAL, integral_differs(0, 4)) == -1);
  CHECK(offloaded(DAVIT_INTEGRAL, integral_differs(4, 0)) == -1);
}

TEST_CASE("the detector gives the reference's points in the reference's order", "[functions]") {
  const Detection found = offloaded(DAVIT_FAST_HESSIAN, detect(131, 120, 3, 1000));
  CHECK(found.difference == -1);
  CHECK(found.count == found.expected_count);
  CHECK(found.count > 20);
}

TEST_CASE("the detector counts the points that it has no room for", "[functions]") {
  for (const size_t capacity : {0, 3}) {
    const Detection found = offloaded(DAVIT_FAST_HESSIAN, detect(80, 70, 1, capacity));
    CHECK(found.difference == -1);
    CHECK(found.count == found.expected_count);
    CHECK(found.count > capacity);
  }
}

TEST_CASE("the detector finds nothing in an image smaller than its filters", "[functions]") {
  const Detection found =
      offloaded(DAVIT_FAST_HESSIAN, detect(28, 40, DAVIT_HESSIAN_MAX_OCTAVES, 4));
  CHECK(found.difference == -1);
  CHECK(found.count == 0);
}

TEST_CASE("match gives the reference's bits", "[functions]") {
  CHECK(offloaded(DAVIT_MATCH, match_differs(43, 59, 64)) == -1);
  CHECK(offloaded(DAVIT_MATCH, match_differs(1, 100, 7)) == -1);
  CHECK(offloaded(DAVIT_MATCH, match_differs(9, 3, 2000)) == -1);
  CHECK(offloaded(DAVIT_MATCH, match_differs(17, 1, 3)) == -1);
  CHECK(offloaded(DAVIT_MATCH, match_differs(3, 0, 8)) == -1);
  CHECK(offloaded(DAVIT_MATCH, match_differs(0, 3, 8)) == -1);
  CHECK(offloaded(DAVIT_MATCH, match_differs(3, 3, 0)) == -1);
}

TEST_CASE("match gives a tie to the lower index, and never picks NaN", "[functions]") {
  const Floats queries{1, NAN, 0}, candidates{NAN, 9, 3, -1, 3};
  for (const size_t count : {2, 3}) {
    std::vector<davit_neighbours> out(count);
    REQUIRE(offloaded(DAVIT_MATCH, davit_match(out.data(), queries.data(), count, candidates.data(),
                                               5, 1)) == DAVIT_OK);
    out.resize(2);
    CHECK(first_difference(
              out, {{2, 3, 4, 4}, {DAVIT_NO_MATCH, DAVIT_NO_MATCH, INFINITY, INFINITY}}) == -1);
  }
}

TEST_CASE("AES-CBC gives the NIST vectors, in place too", "[functions]") {
  const Bytes plain = nist::from_hex(nist::plain), iv = nist::from_hex(nist::iv);
  for (const nist::Example &example : nist::examples) {
    const Bytes key = nist::from_hex(example.key);
    Bytes out(plain.size());
    REQUIRE(offloaded(DAVIT_AES_CBC, davit_aes_cbc(out.data(), plain.data(), out.size(), key.data(),
                                                   key.size(), iv.data(), DAVIT_ENCRYPT)) ==
            DAVIT_OK);
    CHECK(out == nist::from_hex(example.cipher));
    REQUIRE(offloaded(DAVIT_AES_CBC, davit_aes_cbc(out.data(), out.data(), out.size(), key.data(),
                                                   key.size(), iv.data(), DAVIT_DECRYPT)) ==
            DAVIT_OK);
    CHECK(out == plain);
  }
}

TEST_CASE("AES-CBC chains across pages", "[functions]") {
  const Bytes in = random_bytes(20'000), key = random_bytes(32, 2), iv = random_bytes(16, 3);
  for (const uint32_t direction : {DAVIT_ENCRYPT, DAVIT_DECRYPT})
    for (const size_t bytes : {size_t{0}, in.size()})
      CHECK(compare_outputs<uint8_t>(
                bytes,
                [&](uint8_t *out) {
                  return offloaded(DAVIT_AES_CBC, davit_aes_cbc(out, in.data(), bytes, key.data(),
                                                                32, iv.data(), direction));
                },
                [&](uint8_t *out) {
                  functions::reference::run(functions::AesCbc{out, in.data(), bytes, key.data(), 32,
                                                              iv.data(), direction});
                }) == -1);
}

TEST_CASE("a standard function can be queued by name", "[functions]") {
  Bytes image{1, 2, 3, 4};
  std::vector<uint32_t> sums(9, 77);
  const davit_value arguments[] = {
      {.pointer = sums.data()}, {.pointer = image.data()}, {.u64 = 2}, {.u64 = 2}};
  davit_job_desc job{.size = sizeof job, .arguments = arguments, .argument_count = 4};
  davit_queue queue{};
  REQUIRE(davit_function_find(DAVIT_INTEGRAL, nullptr, &job.function) == DAVIT_OK);
  REQUIRE(davit_queue_create(nullptr, &queue) == DAVIT_OK);
  CHECK(davit_submit(queue, &job, nullptr) == DAVIT_OK);
  CHECK(davit_queue_wait(queue, DAVIT_FOREVER) == DAVIT_OK);
  CHECK(davit_queue_destroy(queue) == DAVIT_OK);
  CHECK(sums == std::vector<uint32_t>{0, 0, 0, 0, 1, 3, 0, 4, 10});
}

TEST_CASE("a call by name with a bad argument fails, says why and writes nothing", "[functions]") {
  Bytes in(16, 1), out(16, 7);
  const davit_value arguments[] = {{.pointer = out.data()},
                                   {.pointer = in.data()},
                                   {.u64 = 4},
                                   {.u64 = 4},
                                   {.u64 = 2},
                                   {.f32 = 1}};
  CHECK(davit_call_by_name(DAVIT_GAUSSIAN_BLUR, arguments, 6, nullptr) == DAVIT_ERROR_INVALID);
  const std::string message = davit_last_error();
  CAPTURE(message);
  CHECK(message.find("'size' is 2; pass an odd number") != std::string::npos);
  CHECK(out == Bytes(16, 7));
}
