// A back end whose behaviour the tests choose. Device 0 has fixed functions; device 1 runs code.
#include <davit/backend.h>

#include <atomic>
#include <condition_variable>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <mutex>
#include <string_view>
#include <thread>

#ifndef MOCK_ABI
#define MOCK_ABI DAVIT_BACKEND_ABI
#endif
#ifndef MOCK_KIND
#define MOCK_KIND DAVIT_IS_SIMULATED
#endif

struct davit_instance {
  const davit_core *core = nullptr;
  std::string_view mode;
  std::mutex mutex;
  std::condition_variable changed;
  std::deque<const davit_task *> submitted, started, hung;
  int64_t pending = 0;
  bool closing = false;
  std::thread thread;
  std::atomic<uint64_t> doorbells{0}, registered{0}, invalidated{0};
};

namespace {

std::atomic<uint64_t> open_instances{0};

constexpr davit_setting settings[] = {
    {"mock.mode", DAVIT_SETTING_CHOICE, "submit", 0, 0, "submit,doorbell,poll,thread", "",
     "Where tasks are completed."},
    {"mock.open", DAVIT_SETTING_CHOICE, "works", 0, 0, "works,absent,broken", "", "How it opens."},
    {"mock.slots", DAVIT_SETTING_INTEGER, "64", 1, 1e6, "", "", "How many tasks may be pending."},
    {"mock.size", DAVIT_SETTING_BYTES, "4KiB", 0, 0x1p40, "", "", "Only reported."},
    {"mock.ratio", DAVIT_SETTING_REAL, "0.5", 0, 1, "", "", "Only reported."},
    {"mock.is_on", DAVIT_SETTING_BOOLEAN, "false", 0, 0, "", "", "Only reported."},
    {"mock.label", DAVIT_SETTING_TEXT, "", 0, 0, "", "", "Only reported."}};

constexpr const char *functions[] = {"add", "fail", "hang", "extent", "count", nullptr};

void complete(davit_instance *mock, const davit_task *task, davit_outcome outcome) {
  {
    std::lock_guard lock(mock->mutex);
    --mock->pending;
  }
  outcome.size = sizeof outcome;
  mock->core->complete(mock->core, task, &outcome);
}

void run(davit_instance *mock, const davit_task *task) {
  static constexpr davit_counter counters[] = {{"dma.bytes", 64}, {"dma.bursts", 2}, {"jobs", 7}};
  davit_outcome outcome{
      .counter_count = 3, .counters = counters, .cycles = 100, .accesses = 10, .misses = 1};
  std::string_view name = task->name;
  const davit_value *arguments = task->arguments;
  if (name == "faulty") {
    outcome.status = DAVIT_ERROR_FAULT;
    outcome.flags = DAVIT_OUTCOME_STOPPED;
    outcome.message = "the kernel touched address 0.";
  } else if (task->device == 1) {
    task->code(task->frame);
  } else if (name == "add") {
    outcome.result.i64 = arguments[0].i64 + arguments[1].i64;
  } else if (name == "fail") {
    outcome.status = static_cast<davit_status>(arguments[0].u64);
    outcome.flags = arguments[1].u64;
    outcome.message = "the mock was told to fail.";
  } else if (name == "extent") {
    *static_cast<davit_extent *>(arguments[0].pointer) = task->extents[1];
  } else if (name == "count") {
    const uint64_t counts[] = {mock->doorbells, mock->registered, mock->invalidated,
                               open_instances};
    outcome.result.u64 = counts[arguments[0].u64];
  }
  complete(mock, task, outcome);
}

void run_started(davit_instance *mock, std::unique_lock<std::mutex> &lock) {
  while (!mock->started.empty()) {
    const davit_task *task = mock->started.front();
    mock->started.pop_front();
    lock.unlock();
    run(mock, task);
    lock.lock();
  }
}

davit_status open(const davit_core *core, davit_instance **instance, davit_message *why) {
  if (std::string_view how = core->text(core, "mock.open"); how != "works") {
    std::snprintf(why->text, sizeof why->text, "the mock is %s.", core->text(core, "mock.open"));
    return how == "absent" ? DAVIT_ERROR_UNAVAILABLE : DAVIT_ERROR_SYSTEM;
  }
  auto *mock = *instance = new davit_instance;
  mock->core = core;
  mock->mode = core->text(core, "mock.mode");
  if (mock->mode == "thread")
    mock->thread = std::thread([mock] {
      std::unique_lock lock(mock->mutex);
      while (!mock->closing) {
        mock->changed.wait(lock, [&] { return mock->closing || !mock->started.empty(); });
        run_started(mock, lock);
      }
    });
  ++open_instances;
  return DAVIT_OK;
}

void close(davit_instance *mock) {
  {
    std::lock_guard lock(mock->mutex);
    if (mock->pending != 0)
      std::abort();
    mock->closing = true;
  }
  mock->changed.notify_all();
  if (mock->thread.joinable())
    mock->thread.join();
  delete mock;
  --open_instances;
}

void describe(davit_instance *, uint32_t device, davit_device_desc *desc) {
  desc->name = device == 0 ? "fixed" : "cores";
  desc->capabilities = MOCK_KIND;
  if (device == 0)
    desc->functions = functions;
  else
    desc->capabilities |= DAVIT_CAN_RUN_CODE | DAVIT_CAN_FOLLOW_POINTERS;
}

davit_status submit(davit_instance *mock, const davit_task *task, davit_message *) {
  {
    std::lock_guard lock(mock->mutex);
    if (mock->pending == mock->core->integer(mock->core, "mock.slots"))
      return DAVIT_ERROR_FULL;
    ++mock->pending;
    bool hangs = std::string_view(task->name) == "hang";
    if (hangs || mock->mode != "submit") {
      (hangs ? mock->hung : mock->submitted).push_back(task);
      return DAVIT_OK;
    }
  }
  run(mock, task);
  return DAVIT_OK;
}

void doorbell(davit_instance *mock) {
  ++mock->doorbells;
  std::unique_lock lock(mock->mutex);
  for (; !mock->submitted.empty(); mock->submitted.pop_front())
    mock->started.push_back(mock->submitted.front());
  if (mock->mode == "doorbell")
    run_started(mock, lock);
  mock->changed.notify_all();
}

void poll(davit_instance *mock, uint64_t timeout_ns) {
  std::unique_lock lock(mock->mutex);
  mock->changed.wait_for(lock, std::chrono::nanoseconds(timeout_ns),
                         [&] { return !mock->started.empty(); });
  run_started(mock, lock);
}

void cancel(davit_instance *mock, const davit_task *task) {
  std::unique_lock lock(mock->mutex);
  bool was_hung = std::erase(mock->hung, task) != 0;
  lock.unlock();
  if (was_hung)
    complete(mock, task,
             {.status = DAVIT_ERROR_CANCELLED,
              .flags = DAVIT_OUTCOME_STOPPED,
              .message = "the mock stopped it."});
}

void report(davit_instance *mock, davit_writer *writer) {
  writer->real(writer, "ratio", mock->core->real(mock->core, "mock.ratio"));
  writer->begin_array(writer, "units");
  writer->begin_object(writer, nullptr);
  writer->text(writer, "name", "first");
  writer->end(writer);
  writer->end(writer);
  writer->integer(writer, "doorbells", mock->doorbells);
}

} // namespace

// The table is read when the module is loaded, before any setting, so variables shape it.
const davit_backend *davit_backend_entry() {
  thread_local davit_backend table;
  table = {.size = sizeof table,
           .abi = MOCK_ABI,
           .name = "mock",
           .capabilities = MOCK_KIND,
           .setting_count = std::size(settings),
           .settings = settings,
           .open = open,
           .close = close,
           .device_count = [](davit_instance *) { return 2U; },
           .describe = describe,
           .submit = submit,
           .doorbell = doorbell,
           .poll = std::getenv("MOCK_POLLS") ? poll : nullptr,
           .cancel = cancel,
           .register_memory =
               [](davit_instance *mock, void *, size_t bytes, davit_message *) {
                 mock->registered += bytes;
                 return DAVIT_OK;
               },
           .unregister_memory = [](davit_instance *mock, void *,
                                   size_t bytes) { mock->registered -= bytes; },
           .invalidate = [](davit_instance *mock, const void *,
                            size_t bytes) { mock->invalidated += bytes; },
           .report = report};
  if (std::getenv("MOCK_ALLOCATES")) {
    table.alloc = [](davit_instance *, size_t bytes, void **memory, davit_message *) {
      return posix_memalign(memory, 4096, bytes) == 0 ? DAVIT_OK : DAVIT_ERROR_NO_MEMORY;
    };
    table.free = [](davit_instance *, void *memory, size_t) { std::free(memory); };
  }
  // This one hands out the same page every time, and counts it as registered until it is freed.
  if (std::getenv("MOCK_REPEATS")) {
    table.alloc = [](davit_instance *mock, size_t bytes, void **memory, davit_message *) {
      alignas(4096) static char page[4096];
      *memory = page;
      mock->registered += bytes;
      return DAVIT_OK;
    };
    table.free = [](davit_instance *mock, void *, size_t bytes) { mock->registered -= bytes; };
  }
  return &table;
}
