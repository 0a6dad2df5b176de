/* The smallest useful back end: one device, with the fixed function "add". It is built from the
 * public headers alone, and docs/adding-a-back-end.md walks through it. */
#include <davit/backend.h>

#include <stdio.h>
#include <stdlib.h>

struct davit_instance {
  const davit_core *core;
  uint64_t cycles;
};

static const davit_setting settings[] = {{.key = "adder.cycles",
                                          .type = DAVIT_SETTING_INTEGER,
                                          .initial = "3",
                                          .least = 1,
                                          .most = 1000,
                                          .unit = "cycles",
                                          .meaning = "What one addition costs; made up."}};

static davit_status adder_open(const davit_core *core, davit_instance **instance,
                               davit_message *why) {
  *instance = malloc(sizeof **instance);
  if (!*instance) {
    snprintf(why->text, sizeof why->text, "out of memory.");
    return DAVIT_ERROR_NO_MEMORY;
  }
  **instance = (davit_instance){core, (uint64_t)core->integer(core, "adder.cycles")};
  return DAVIT_OK;
}

static void adder_close(davit_instance *instance) { free(instance); }

static uint32_t adder_device_count(davit_instance *instance) {
  (void)instance;
  return 1;
}

static void adder_describe(davit_instance *instance, uint32_t device, davit_device_desc *desc) {
  static const char *const functions[] = {"add", NULL};
  (void)instance;
  (void)device;
  desc->capabilities = DAVIT_IS_SIMULATED;
  desc->name = "adder";
  desc->description = "adds two integers";
  desc->functions = functions;
}

/* The core sends only the functions that `describe` lists, but their signatures are the program's,
 * so check what you rely on. */
static davit_status adder_submit(davit_instance *instance, const davit_task *task,
                                 davit_message *why) {
  if (task->argument_count != 2 || task->extent_count != 0) {
    snprintf(why->text, sizeof why->text, "its \"add\" takes two integers.");
    return DAVIT_ERROR_UNSUPPORTED;
  }
  davit_outcome outcome = {.size = sizeof outcome,
                           .result.u64 = task->arguments[0].u64 + task->arguments[1].u64,
                           .cycles = instance->cycles};
  instance->core->complete(instance->core, task, &outcome);
  return DAVIT_OK;
}

const davit_backend *davit_backend_entry(void) {
  static const davit_backend table = {.size = sizeof table,
                                      .abi = DAVIT_BACKEND_ABI,
                                      .name = "adder",
                                      .capabilities = DAVIT_IS_SIMULATED,
                                      .setting_count = sizeof settings / sizeof *settings,
                                      .settings = settings,
                                      .open = adder_open,
                                      .close = adder_close,
                                      .device_count = adder_device_count,
                                      .describe = adder_describe,
                                      .submit = adder_submit};
  return &table;
}
