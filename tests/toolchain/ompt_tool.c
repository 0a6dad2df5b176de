/* A user's OMPT tool. It prints each copy, through the newer callback if TOOL_EMI is set. */
#include <omp-tools.h>
#include <stdio.h>
#include <stdlib.h>

#pragma clang diagnostic ignored "-Wunused-parameter"

static void on_data(ompt_id_t target, ompt_id_t id, ompt_target_data_op_t operation, void *source,
                    int source_device, void *destination, int destination_device, size_t bytes,
                    const void *code) {
  if (operation == ompt_target_data_transfer_to_device)
    printf("to %zu\n", bytes);
  if (operation == ompt_target_data_transfer_from_device)
    printf("from %zu\n", bytes);
}

static void on_data_emi(ompt_scope_endpoint_t endpoint, ompt_data_t *task, ompt_data_t *target,
                        ompt_id_t *id, ompt_target_data_op_t operation, void *source,
                        int source_device, void *destination, int destination_device, size_t bytes,
                        const void *code) {
  if (endpoint == ompt_scope_end)
    on_data(0, 0, operation, source, source_device, destination, destination_device, bytes, code);
}

static void on_submit(ompt_id_t target, ompt_id_t id, unsigned teams) { puts("kernel"); }

static int initialize(ompt_function_lookup_t lookup, int initial_device, ompt_data_t *data) {
  const ompt_set_callback_t set = (ompt_set_callback_t)lookup("ompt_set_callback");
  if (getenv("TOOL_EMI"))
    set(ompt_callback_target_data_op_emi, (ompt_callback_t)on_data_emi);
  else
    set(ompt_callback_target_data_op, (ompt_callback_t)on_data);
  set(ompt_callback_target_submit, (ompt_callback_t)on_submit);
  return 1;
}

static void finalize(ompt_data_t *data) { puts("end"); }

__attribute__((visibility("default"))) ompt_start_tool_result_t *
ompt_start_tool(unsigned version, const char *runtime) {
  static ompt_start_tool_result_t tool = {initialize, finalize, {0}};
  return &tool;
}
