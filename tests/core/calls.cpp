// The registry, signatures, fallback and memory.
#include "tests/core/fixture.hpp"

#include <davit/abi.h>
#include <davit/backend.h>

using namespace davit;
using namespace davit::test;

namespace {

// Without a thunk, so that calls go through libffi.
template <class Code> davit_status define(const char *name, const char *signature, Code *software) {
  davit_function_desc desc{.size = sizeof desc,
                           .name = name,
                           .signature = signature,
                           .software = reinterpret_cast<davit_code>(software)};
  return davit_function_register(&desc, nullptr);
}

void nothing() {}

// What the mock sees of a buffer whose count is `count`.
davit_status measure(const std::string &count, void *buffer, int64_t a, int64_t b,
                     davit_extent &seen, const std::string &hints = "") {
  std::string signature =
      "void(out u8 seen[32], inout f32 data[" + count + "]" + hints + ", i64 a, u64 b)";
  Function<void(void *, void *, int64_t, uint64_t)> extent("extent", signature.c_str(), nullptr);
  davit_value arguments[] = {{.pointer = &seen}, {.pointer = buffer}, {.i64 = a}, {.i64 = b}};
  davit_status status = davit_call(extent.handle(), arguments, 4, nullptr);
  extent.unregister();
  return status;
}

davit_extent seen_of(void *buffer, int64_t floats) {
  davit_extent seen{};
  REQUIRE_OK(measure("a", buffer, floats, 0, seen, " @cpu_reads @evicted"));
  return seen;
}

} // namespace

TEST_CASE("libffi passes every type, and widens a narrow result") {
  Run run;
  REQUIRE_OK(define(
      "mix", "f64(i8, u16, f32, i32, f64, in u8 byte[1], u64, i16, u8, u32, i64)",
      +[](int8_t a, uint16_t b, float c, int32_t d, double e, const uint8_t *f, uint64_t g,
          int16_t h, uint8_t i, uint32_t j,
          int64_t k) { return e + a + b + c + d + *f + double(g) + h + i + j + double(k); }));
  uint8_t byte = 7;
  davit_value arguments[] = {{.i64 = -1},  {.u64 = 65535},     {.f32 = 0.5F}, {.i64 = -100},
                             {.f64 = .25}, {.pointer = &byte}, {.u64 = 1},    {.i64 = -2},
                             {.u64 = 255}, {.u64 = 4},         {.i64 = -5}};
  davit_value result{};
  REQUIRE_OK(davit_call_by_name("mix", arguments, 11, &result));
  CHECK(result.f64 == 65694.75);

  REQUIRE_OK(define("minus", " i8 ( void ) ", +[] { return int8_t{-3}; }));
  REQUIRE_OK(davit_call_by_name("minus", nullptr, 0, &result));
  CHECK(result.i64 == -3);

  arguments[8].u64 = 256;
  check_refusal(davit_call_by_name("mix", arguments, 11, nullptr), DAVIT_ERROR_INVALID,
                "argument 9");
  check_refusal(davit_call_by_name("mix", arguments, 10, nullptr), DAVIT_ERROR_SIGNATURE,
                "takes 11 arguments and was given 10");
  check_refusal(davit_call_by_name("mix", nullptr, 11, nullptr), DAVIT_ERROR_SIGNATURE, "given 0");
  check_refusal(davit_call_by_name("minsu", nullptr, 0, nullptr), DAVIT_ERROR_NOT_FOUND,
                "Did you mean 'minus'");
}

TEST_CASE("a malformed signature is refused with its column") {
  std::string deep = "void(in u8 a[" + std::string(5000, '(');
  std::string many = "void(i8";
  for (int i = 0; i < DAVIT_MAX_ARGUMENTS; ++i)
    many += ",i8";
  const std::pair<const char *, const char *> cases[] = {
      {"", "column 1: expected void or a type"},
      {"void(int n)", "column 6: expected a type (i8 i16"},
      {"void(i32", "column 9: expected ')'"},
      {"void(i32,)", "column 10: expected a type"},
      {"void() x", "column 8: expected the end"},
      {"void(f32 a[4])", "begins with in, out or inout"},
      {"void(in f32 a)", "expected '['"},
      {"void(in f32 a[m], size n)", "column 15: no integer argument is named 'm'"},
      {"void(in f32 a[x], f32 x)", "no integer argument is named 'x'"},
      {"void(size n, size n)", "two arguments are named 'n'"},
      {"void(in u8 a[99999999999999999999])", "below 2^64"},
      {"void(in u8 a[min(1)])", "expected ','"},
      {"void(in u8 a[1] @fast)", "expected a hint (cpu_reads"},
      {deep.c_str(), "nested too deeply"},
      {many.c_str(), "more than 16 arguments"}};
  for (auto [signature, words] : cases)
    check_refusal(define("bad", signature, nothing), DAVIT_ERROR_SIGNATURE, words);
}

TEST_CASE("extents follow from the arguments, and impossible ones are refused") {
  Run run({"mock"});
  float data[1];
  davit_extent seen{};
  const std::pair<const char *, size_t> counts[] = {
      {"a*b", 21},          {"1+a*b", 22},       {"(1+a)*b", 24},    {"a-b-1", 3},
      {"a/b*b", 6},         {"b-a+5", 1},        {"min(a,b)", 3},    {"max(b-a,0)", 0},
      {"span(b,10,a)", 27}, {"span(0,10,a)", 0}, {"span(b,10,0)", 0}};
  for (auto [count, elements] : counts) {
    INFO(count);
    REQUIRE_OK(measure(count, data, 7, 3, seen));
    CHECK(seen.bytes == elements * sizeof(float));
  }
  CHECK(seen.address == data);
  CHECK(seen.argument == 1);
  CHECK(seen.direction == DAVIT_INOUT);

  constexpr int64_t huge = int64_t{1} << 32;
  REQUIRE_OK(measure("a", nullptr, 0, 0, seen));
  check_refusal(measure("a", nullptr, 1, 0, seen), DAVIT_ERROR_INVALID, "'data' is null");
  check_refusal(measure("a*b", data, huge, huge, seen), DAVIT_ERROR_INVALID, "overflows");
  check_refusal(measure("b*b", data, 0, -1, seen), DAVIT_ERROR_INVALID, "overflows");
  check_refusal(measure("span(b,b,b)", data, 0, -1, seen), DAVIT_ERROR_INVALID, "overflows");
  check_refusal(measure("a", data, INT64_MAX / 2, 0, seen), DAVIT_ERROR_INVALID, "address space");
  check_refusal(measure("a*a", data, -2, 0, seen), DAVIT_ERROR_INVALID, "negative argument");
  check_refusal(measure("a-b", data, 1, 2, seen), DAVIT_ERROR_INVALID, "is negative");
  check_refusal(measure("a/b", data, 1, 0, seen), DAVIT_ERROR_INVALID, "divides by zero");
}

TEST_CASE("a name takes one implementation of each kind, under one signature") {
  Run run;
  Add declared("add", "i64(i64, i64)", nullptr);
  davit_value arguments[2] = {};
  check_refusal(davit_call(declared.handle(), arguments, 2, nullptr), DAVIT_ERROR_UNSUPPORTED,
                "no software implementation");
  CHECK(define_add().handle().id == declared.handle().id);
  CHECK(declared(2, 3) == 5);
  check_refusal(define("add", "i64(i64, i64)", nothing), DAVIT_ERROR_INVALID, "already has");
  check_refusal(define("add", "i64(i64)", nothing), DAVIT_ERROR_SIGNATURE, "already registered");
  CHECK_THROWS_WITH(Function<int(int, int)>("add"), Catch::Matchers::EndsWith("own types."));
  CHECK_THROWS_AS(Function<void(int)>("other", "void(f32)", nullptr), Error);

  REQUIRE_OK(define("a", "void()", nothing));
  davit_function listed[2];
  uint32_t count = 0;
  REQUIRE_OK(davit_function_list(listed, 2, &count));
  davit_function_info info{.size = sizeof info};
  REQUIRE_OK(davit_function_describe(listed[1], &info));
  CHECK(count == 2);
  CHECK(info.name == std::string("add"));
  CHECK((info.argument_count == 2 && info.has_software && !info.has_device));

  declared.unregister();
  define_add();
  check_refusal(davit_call(declared.handle(), arguments, 2, nullptr), DAVIT_ERROR_INVALID,
                "unregistered");
  check_refusal(davit_call({}, nullptr, 0, nullptr), DAVIT_ERROR_INVALID, "null");
}

TEST_CASE("a struct from a newer header is taken if it uses nothing new") {
  Run run;
  struct {
    davit_function_desc desc;
    uint64_t added;
  } newer{{.size = sizeof newer, .name = "newer", .signature = "void()"}, 0};
  REQUIRE_OK(davit_function_register(&newer.desc, nullptr));
  newer.added = 1;
  check_refusal(davit_function_register(&newer.desc, nullptr), DAVIT_ERROR_UNSUPPORTED, "newer");
  newer.desc.size = 0;
  check_refusal(davit_function_register(&newer.desc, nullptr), DAVIT_ERROR_INVALID, "size` is 0");

  struct {
    davit_device_info info;
    uint64_t added;
  } device{{.size = sizeof device}, 1};
  REQUIRE_OK(davit_device_describe(0, &device.info));
  CHECK(device.info.backend == std::string("host"));
  CHECK(device.added == 0);
  check_refusal(davit_device_describe(1, &device.info), DAVIT_ERROR_NOT_FOUND, "no device 1");
}

TEST_CASE("a job falls back only if it did not start, or is restartable and was stopped") {
  struct Case {
    davit_status status;
    uint32_t flags;
    bool restartable, falls_back;
  };
  auto [status, flags, restartable, falls_back] =
      GENERATE(Case{DAVIT_ERROR_UNSUPPORTED, DAVIT_OUTCOME_NOT_STARTED, false, true},
               Case{DAVIT_ERROR_DEVICE, DAVIT_OUTCOME_STOPPED, true, true},
               Case{DAVIT_ERROR_DEVICE, DAVIT_OUTCOME_STOPPED, false, false},
               Case{DAVIT_ERROR_DEVICE, 0, true, false},
               Case{DAVIT_ERROR_FAULT, DAVIT_OUTCOME_STOPPED, true, false},
               Case{DAVIT_ERROR_FAULT, DAVIT_OUTCOME_NOT_STARTED, true, false});
  bool allowed = GENERATE(true, false);
  Run run({"mock", "", allowed ? "allow" : " Never "});
  Function<int(uint32_t, uint32_t)> fail(
      "fail", "i32(u32, u32)", [](uint32_t, uint32_t) { return 42; }, nullptr,
      restartable ? DAVIT_FUNCTION_RESTARTABLE : 0);
  davit_value arguments[] = {{.u64 = status}, {.u64 = flags}};
  davit_call(fail.handle(), arguments, 2, nullptr);
  auto queued = Queue().submit(fail, status, flags);

  for (davit_job_info info : {last_call(), queued.info()}) {
    if (falls_back && allowed) {
      CHECK((info.status == DAVIT_OK && info.result.i64 == 42));
      CHECK(info.backend == std::string("host"));
      CHECK(contains(info.reason, "told to fail"));
    } else {
      CHECK(info.status == status);
      CHECK(contains(info.message, "told to fail"));
      CHECK(contains(info.message, "DAVIT_FALLBACK=never") == falls_back);
      CHECK(*info.reason == '\0');
    }
  }
}

TEST_CASE("a function that follows pointers stays off a device that cannot") {
  Run run({"mock"});
  Add add(
      "add", "i64(i64, i64)", [](int64_t a, int64_t b) { return a + b; }, nullptr,
      DAVIT_FUNCTION_FOLLOWS_POINTERS);
  CHECK(add(2, 3) == 5);
  CHECK(contains(last_call().reason, "follows pointers"));
}

TEST_CASE("a device implementation runs as its twin, for as long as its unit is loaded") {
  Run run({"mock"});
  int (*native)(int) = [](int n) { return n + 1; };
  int (*guarded)(int) = [](int n) { return n + 2; };
  Function<int(int)> step("step", "i32(i32)", native, native);
  davit_twin twin{reinterpret_cast<void *>(native), reinterpret_cast<void *>(guarded), "step", 0};
  davit_unit unit{.abi = DAVIT_UNIT_ABI, .size = sizeof unit, .twins = &twin, .twin_count = 1};
  CHECK(step(10) == 11);
  davit_rt_add_unit(&unit);
  CHECK(step(10) == 12);
  davit_rt_remove_unit(&unit);
  CHECK(step(10) == 11);
  CHECK(contains(last_call().reason, "davit-cc"));
}

TEST_CASE("a launch runs the twin on a device, and the native body when nested or without twins") {
  Run run({"mock"});
  static davit_kernel inner{.name = "inner",
                            .native = [](void *frame) { *static_cast<char *>(frame) = 'n'; },
                            .guarded = [](void *frame) { *static_cast<char *>(frame) = 'g'; }};
  auto call_inner = [](void *frame) { davit_rt_launch(&inner, frame); };
  davit_kernel outer{.name = "outer", .native = call_inner, .guarded = call_inner};
  davit_kernel plain{.name = "plain", .native = inner.native};
  char ran[] = "---";
  davit_rt_launch(&inner, ran);
  davit_rt_launch(&outer, ran + 1);
  davit_rt_launch(&plain, ran + 2);
  CHECK(ran == std::string("gnn"));
  CHECK(contains(last_call().reason, "without twins"));
}

TEST_CASE("allocated and registered memory is known to the back end, in this run and the next") {
  Run run({"mock"});
  auto *shared = static_cast<float *>(davit_alloc(8000));
  REQUIRE(shared);
  CHECK(reinterpret_cast<uintptr_t>(shared) % 4096 == 0);
  CHECK(std::count(shared, shared + 2000, 0.0F) == 2000);
  float own[100];
  CHECK(seen_of(own, 100).flags == 0);
  {
    RegisteredMemory registration(own, sizeof own);
    CHECK(mock_count(registered_bytes) == 8400);
    CHECK(seen_of(own + 1, 99).flags == DAVIT_EXTENT_REGISTERED);
    CHECK(seen_of(own + 1, 100).flags == 0);
    check_refusal(davit_register_memory(own + 99, 8), DAVIT_ERROR_INVALID, "overlap");
    check_refusal(davit_free(own), DAVIT_ERROR_INVALID, "davit_alloc");
  }
  REQUIRE_OK(davit_invalidate(own, 12));
  CHECK(mock_count(invalidated_bytes) == 12);

  REQUIRE_OK(davit_shutdown());
  REQUIRE_OK(start({"mock"}));
  CHECK(seen_of(shared, 2000).flags == DAVIT_EXTENT_REGISTERED);
  CHECK(mock_count(registered_bytes) == 8000);
  REQUIRE_OK(davit_free(shared));
  CHECK(mock_count(registered_bytes) == 0);
  check_refusal(davit_free(shared), DAVIT_ERROR_INVALID, "given back already");
  check_refusal(davit_register_memory(own, SIZE_MAX), DAVIT_ERROR_INVALID, "past the end");
  CHECK(davit_alloc(SIZE_MAX) == nullptr);
  CHECK(contains(davit_last_error(), "cannot allocate"));
}

TEST_CASE("a back end stays open for as long as memory that it allocated") {
  setenv("MOCK_ALLOCATES", "1", 1);
  Run run({"mock"});
  unsetenv("MOCK_ALLOCATES");
  void *memory = davit_alloc(100);
  REQUIRE_OK(davit_shutdown());
  REQUIRE_OK(start({"mock"}));
  CHECK(mock_count(open_instances) == 2);
  REQUIRE_OK(davit_free(memory));
  CHECK(mock_count(open_instances) == 1);
}

TEST_CASE("the program's hints for a range replace the signature's") {
  Run run({"mock"});
  constexpr uint32_t declared = DAVIT_HINT_CPU_READS | DAVIT_HINT_EVICTED;
  float data[30];
  REQUIRE_OK(davit_set_hints(data, sizeof data, DAVIT_HINT_DEVICE_ONLY));
  REQUIRE_OK(davit_set_hints(data + 10, 10 * sizeof(float), 0));
  CHECK(seen_of(data + 9, 1).hints == DAVIT_HINT_DEVICE_ONLY);
  CHECK(seen_of(data + 10, 1).hints == declared);
  CHECK(seen_of(data + 20, 1).hints == DAVIT_HINT_DEVICE_ONLY);
  REQUIRE_OK(davit_set_hints(data, sizeof data, 0));
  CHECK(seen_of(data, 1).hints == declared);
  check_refusal(davit_set_hints(data, 4, 1 << 20), DAVIT_ERROR_INVALID, "unknown bits");
}

TEST_CASE("an allocation that cannot be recorded goes back to its back end") {
  setenv("MOCK_REPEATS", "1", 1);
  Run run({"mock"});
  unsetenv("MOCK_REPEATS");
  void *memory = davit_alloc(100);
  CHECK(davit_alloc(10) == nullptr);
  CHECK(mock_count(registered_bytes) == 100);
  REQUIRE_OK(davit_free(memory));
  REQUIRE_OK(davit_shutdown());
  REQUIRE_OK(start({"mock"}));
  CHECK(mock_count(open_instances) == 1);
}
