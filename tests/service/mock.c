/* A back end that passes for hardware, with these functions:
 *
 *   empty()             ends at once
 *   increment(data, n)  adds 1 to half of the bytes, and to the rest once `mock.gate` exists
 *   spoil(data, n)      adds 1 to half of the bytes, and fails
 *   later()             ends on a thread of its own
 *   pinned()            gives the bytes that are registered
 *   unpinnings()        gives how many registrations have ended
 *   system_calls()      the first call starts counting them; each gives the count, or -1
 *
 * A second device has `ticket(cycles)`, and the first has `other_ticket(cycles)`. Both end at once,
 * claim those cycles, and give the number of tickets before them. Registered memory and the buffer
 * of a job on other memory must together fit `mock.memlock`.
 */
#include "tests/service/trap.h"

#include <davit/backend.h>

#include <pthread.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { most_held = 16 };

struct davit_instance {
  const davit_core *core;
  const davit_task *held[most_held];
  unsigned held_count;
  int is_counting;
  uint64_t tickets;
  size_t pinned, unpinnings;
};

static void add_one(const davit_task *task, size_t half) {
  const size_t bytes = task->extents[0].bytes;
  uint8_t *data = task->extents[0].address;
  for (size_t i = half * bytes / 2; i < (half + 1) * bytes / 2; ++i)
    ++data[i];
}

static davit_instance only;

static void *end_later(void *task) {
  const davit_outcome outcome = {.size = sizeof outcome, .result = {.i64 = 7}};
  only.core->complete(only.core, task, &outcome);
  return NULL;
}

static davit_status open_mock(const davit_core *core, davit_instance **instance,
                              davit_message *why) {
  (void)why;
  only.core = core;
  *instance = &only;
  return DAVIT_OK;
}

static void close_mock(davit_instance *instance) { (void)instance; }

static uint32_t device_count(davit_instance *instance) {
  (void)instance;
  return 2;
}

static void describe(davit_instance *instance, uint32_t device, davit_device_desc *desc) {
  (void)instance;
  static const char *const functions[] = {"empty",  "increment",    "spoil",
                                          "later",  "system_calls", "other_ticket",
                                          "pinned", "unpinnings",   NULL};
  static const char *const second[] = {"ticket", NULL};
  desc->capabilities = DAVIT_IS_HARDWARE;
  desc->name = "mock";
  desc->description = "a device for tests";
  desc->functions = device == 0 ? functions : second;
}

static int can_pin(const davit_instance *instance, size_t bytes) {
  return instance->pinned + bytes <=
         (size_t)instance->core->integer(instance->core, "mock.memlock");
}

static davit_status pin(davit_instance *instance, void *memory, size_t bytes, davit_message *why) {
  (void)memory, (void)why;
  if (!can_pin(instance, bytes))
    return DAVIT_ERROR_NO_MEMORY;
  instance->pinned += bytes;
  return DAVIT_OK;
}

static void unpin(davit_instance *instance, void *memory, size_t bytes) {
  (void)memory;
  instance->pinned -= bytes;
  ++instance->unpinnings;
}

static davit_status submit(davit_instance *instance, const davit_task *task, davit_message *why) {
  (void)why;
  davit_outcome outcome = {.size = sizeof outcome};
  if (task->extent_count != 0) {
    if (instance->held_count == most_held)
      return DAVIT_ERROR_FULL;
    if (!(task->extents[0].flags & DAVIT_EXTENT_REGISTERED) &&
        !can_pin(instance, task->extents[0].bytes))
      return DAVIT_ERROR_NO_MEMORY;
    add_one(task, 0);
    if (strcmp(task->name, "increment") == 0) {
      instance->held[instance->held_count++] = task;
      return DAVIT_OK;
    }
    outcome.status = DAVIT_ERROR_DEVICE;
    outcome.flags = DAVIT_OUTCOME_STOPPED;
    outcome.message = "it broke down.";
  } else if (task->argument_count == 1) {
    outcome.result.u64 = instance->tickets++;
    outcome.cycles = task->arguments[0].u64;
  } else if (task->name[0] == 'u') {
    outcome.result.u64 = instance->unpinnings;
  } else if (task->name[0] == 'p') {
    outcome.result.u64 = instance->pinned;
  } else if (task->name[0] == 'l') {
    pthread_t thread;
    if (pthread_create(&thread, NULL, end_later, (void *)task) != 0)
      return DAVIT_ERROR_SYSTEM;
    pthread_detach(thread);
    return DAVIT_OK;
  } else if (task->name[0] == 's') {
    instance->is_counting = instance->is_counting || trap_system_calls();
    outcome.result.i64 = instance->is_counting ? trapped_calls : -1;
  }
  instance->core->complete(instance->core, task, &outcome);
  return DAVIT_OK;
}

static void poll_mock(davit_instance *instance, uint64_t timeout_ns) {
  if (access(instance->core->text(instance->core, "mock.gate"), F_OK) != 0) {
    nanosleep(&(struct timespec){.tv_nsec = (long)timeout_ns}, NULL);
    return;
  }
  const davit_outcome outcome = {.size = sizeof outcome};
  for (unsigned i = 0; i < instance->held_count; ++i) {
    add_one(instance->held[i], 1);
    instance->core->complete(instance->core, instance->held[i], &outcome);
  }
  instance->held_count = 0;
}

const davit_backend *davit_backend_entry(void) {
  static const davit_setting settings[] = {
      {"mock.gate", DAVIT_SETTING_TEXT, "", 0, 0, "", "", "A file."},
      {"mock.memlock", DAVIT_SETTING_BYTES, "1GiB", 0, 0x1p40, "", "", "What may be pinned."}};
  static const davit_backend backend = {.size = sizeof backend,
                                        .abi = DAVIT_BACKEND_ABI,
                                        .name = "mock",
                                        .capabilities = DAVIT_IS_HARDWARE,
                                        .setting_count = 2,
                                        .settings = settings,
                                        .open = open_mock,
                                        .close = close_mock,
                                        .device_count = device_count,
                                        .describe = describe,
                                        .submit = submit,
                                        .poll = poll_mock,
                                        .register_memory = pin,
                                        .unregister_memory = unpin};
  return &backend;
}
