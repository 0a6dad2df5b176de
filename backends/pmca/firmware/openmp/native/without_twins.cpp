// OpenMP in code that has no twin. It calls the host's runtime, to which all PEs are the thread
// that launched the job, so each would run the whole of a loop that they are meant to share.
#include "backends/pmca/firmware/openmp/native/host_runtime.hpp"
#include "backends/pmca/firmware/openmp/state.hpp"

#include <algorithm>
#include <cstdio>
#include <string_view>
#include <utility>

namespace davit::firmware::openmp {

// The firmware's native code, which unlike its twins never lets another PE run.
DAVIT_FIRMWARE_DECLARE(int, omp_get_thread_num, ());
DAVIT_FIRMWARE_DECLARE(int, omp_get_num_threads, ());
DAVIT_FIRMWARE_DECLARE(int, omp_get_max_threads, ());
DAVIT_FIRMWARE_DECLARE(int, omp_get_team_num, ());
DAVIT_FIRMWARE_DECLARE(int, omp_get_num_teams, ());
DAVIT_FIRMWARE_DECLARE(int, omp_in_parallel, ());
DAVIT_FIRMWARE_DECLARE(int, omp_get_level, ());
DAVIT_FIRMWARE_DECLARE(int, omp_get_active_level, ());
DAVIT_FIRMWARE_DECLARE(int, omp_get_ancestor_thread_num, (int));
DAVIT_FIRMWARE_DECLARE(int, omp_get_team_size, (int));

namespace {

// One job runs at a time, and only its thread uses these.
int launch_level = 0;
bool launched_in_team = false;
bool asking_host = false;

// The filter lets the questions that it asks itself through.
template <typename Question> int ask_host(Question question) {
  asking_host = true;
  const int answer = question();
  asking_host = false;
  return answer;
}

int host_level() {
  return ask_host([] { return DAVIT_ASK_HOST(omp_get_level, int(), 0); });
}

// The caller may be about to size an array for its PE's team, or for a team of host threads.
int most_threads() {
  return std::max({fw_omp_get_max_threads(), fw_omp_get_num_threads(),
                   ask_host([] { return DAVIT_ASK_HOST(omp_get_max_threads, int(), 1); })});
}

void *answer_of_pe(std::string_view routine) {
#define DAVIT_ANSWER(name)                                                                         \
  {                                                                                                \
    #name, reinterpret_cast<void *>(fw_##name)                                                     \
  }
  static const std::pair<std::string_view, void *> answers[] = {
      DAVIT_ANSWER(omp_get_thread_num),
      DAVIT_ANSWER(omp_get_num_threads),
      DAVIT_ANSWER(omp_get_team_num),
      DAVIT_ANSWER(omp_get_num_teams),
      DAVIT_ANSWER(omp_in_parallel),
      DAVIT_ANSWER(omp_get_level),
      DAVIT_ANSWER(omp_get_active_level),
      DAVIT_ANSWER(omp_get_ancestor_thread_num),
      DAVIT_ANSWER(omp_get_team_size),
      {"omp_get_max_threads", reinterpret_cast<void *>(most_threads)}};
  for (const auto &[name, answer] : answers)
    if (name == routine)
      return answer;
  return nullptr;
}

// These mean the same whichever team the thread is in.
bool binds_to_no_team(std::string_view routine) {
  return routine.ends_with("_lock") || routine.find("_critical") != std::string_view::npos ||
         routine == "__kmpc_threadprivate_cached";
}

void *filter(const char *routine) {
  // A `parallel` in such code makes a team of host threads, and all within it is the host's.
  if (!davit_sim_in_job() || asking_host || host_level() > launch_level)
    return nullptr;
  if (void *answer = answer_of_pe(routine))
    return answer;
  const bool alone = !fw_omp_in_parallel() && fw_omp_get_num_teams() == 1;
  if (alone && (!launched_in_team || binds_to_no_team(routine)))
    return nullptr;
  char text[256];
  std::snprintf(text, sizeof text,
                "called code without twins that uses OpenMP (%s), and such code %s; compile its "
                "file with davit-cc",
                routine,
                alone ? "would take part in the team of the host thread that launched the job"
                      : "cannot take part in a team of PEs");
  hal::fault(text);
}

} // namespace
} // namespace davit::firmware::openmp

using namespace davit::firmware::openmp;

void davit_sim_openmp_begin() noexcept {
  static bool has_bridge = false;
  // The bridge and its libraries are never unloaded.
  if (!has_bridge && notice_host_libraries())
    if (auto *install = host_routine<decltype(davit_rt_filter_openmp)>("davit_rt_filter_openmp")) {
      install(filter);
      has_bridge = true;
    }
  if (!has_bridge)
    return;
  launch_level = host_level();
  launched_in_team = launch_level > 0 &&
                     ask_host([] { return DAVIT_ASK_HOST(omp_get_num_threads, int(), 1); }) > 1;
}
