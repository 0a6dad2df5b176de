// What the OpenMP runtime asks of the host process. These calls are not simulated and cost nothing.
// Any PE may make them, and none lets another PE run.
#pragma once

#include <stddef.h>
#include <stdint.h>

namespace davit::firmware::openmp {

// The internal control variables that each task inherits and may change for itself.
struct Controls {
  int32_t threads; // 0: as many as there are
  int32_t chunk;
  uint32_t schedule; // an omp_sched_t
  int16_t default_device;
  uint8_t max_active_levels;
  bool dynamic;
  uintptr_t allocator; // an omp_allocator_handle_t
};

constexpr unsigned supported_active_levels = 255;
constexpr unsigned listed_levels = 8;

// The launch parameters of the runtime.
struct Settings {
  Controls controls;
  int32_t threads_at_level[listed_levels]; // the list in OMP_NUM_THREADS, then zeros
  int32_t thread_limit;
  int32_t teams;              // 0: one for each cluster
  int32_t teams_thread_limit; // 0: the cluster's PEs
  int32_t max_task_priority;
  int32_t device_number;
  bool cancellation;
};

// A thread's place in the job, for the fields of an affinity format.
struct Affinity {
  int team, teams, level, thread, threads, ancestor, pe;
};

} // namespace davit::firmware::openmp

extern "C" {

// PE 0 calls this before a job's code. From then on, code without a twin that calls the host's
// OpenMP runtime gets the PE's answer, or stops the job.
void davit_sim_openmp_begin() noexcept;

// Whether the calling host thread is running a job's PEs. Any thread may ask.
bool davit_sim_in_job() noexcept;

// Fills in what the launching thread's OpenMP runtime and the environment say.
void davit_sim_openmp_settings(davit::firmware::openmp::Settings *settings) noexcept;

// For allocators, memory and events that the host made: the host runtime's routine of that name.
void *davit_sim_omp_aligned_alloc(size_t alignment, size_t bytes, uintptr_t allocator) noexcept;
void *davit_sim_omp_realloc(void *memory, size_t bytes) noexcept;
void davit_sim_omp_free(void *memory) noexcept;
void davit_sim_omp_destroy_allocator(uintptr_t allocator) noexcept;
void davit_sim_omp_fulfill_event(uintptr_t event) noexcept;

// Expands `format`, or the host's default if it is null or empty, as snprintf would into `text`.
size_t davit_sim_format_affinity(char *text, size_t capacity, const char *format,
                                 const davit::firmware::openmp::Affinity *affinity) noexcept;
}
