// The PE array: clusters of PEs with their scratchpads, DMA engines and event unit.
#pragma once

#include "backends/pmca/analysis/profiler.hpp"
#include "backends/pmca/hardware/dma.hpp"
#include "backends/pmca/hardware/event_unit.hpp"
#include "backends/pmca/hardware/hit_cache.hpp"
#include "backends/pmca/hardware/local_memory.hpp"
#include "backends/pmca/hardware/program.hpp"
#include "backends/pmca/hardware/run_ahead.hpp"
#include "backends/pmca/hardware/thread_locals.hpp"

#include <atomic>
#include <condition_variable>
#include <memory>
#include <mutex>

namespace davit::pmca {

// Runs jobs that have code, one at a time in the whole process, on the calling thread. Each job
// starts from a cold machine, so its cycles do not depend on the jobs before it.
class DAVIT_API Machine {
public:
  struct Result {
    davit_status status = DAVIT_OK;
    std::string message; // of a fault; names the kernel, the PE and the source line
    Cycles cycles;
    uint64_t accesses = 0, misses = 0;
    std::vector<davit_counter> counters;
    std::vector<davit_line_cost> lines; // with a report; their texts last until the next job
  };

  // `core` and `translator` outlive it. Throws std::system_error.
  Machine(const davit_core &core, const Config &config, const HostCpu &host,
          Translator &translator);

  // Any thread may call these three. They wait for each other, except that `invalidate` takes
  // effect within a running job, and may be called by that job.
  // In the trace, the job starts at `origin_ns`.
  void run(const davit_task &task, double origin_ns, Result &result);
  void invalidate(const void *memory, size_t bytes);
  void report(davit_writer &writer);

  // ---- For the translator, within a job.
  [[nodiscard]] const Config &config() const { return config_; }
  soc::Scheduler &scheduler() { return scheduler_; }
  EventUnit &events() { return events_; }
  Dma &dma() { return dma_; }
  Timeline &timeline() { return timeline_; }
  // Each miss that `Translator::end` will count.
  void count_miss(const Pe &pe, Profiler::MissKind kind = Profiler::MissKind::unknown) {
    if (profiler_)
      profiler_->count_miss(pe, kind);
  }
  // DMA engines that stall are numbered after the PEs, since they miss and are woken likewise.
  Pe &pe(unsigned number) {
    return number < pes_.size() ? pes_[number] : engines_[number - pes_.size()];
  }
  // The number of the PE itself, or of the one whose command an engine is translating.
  [[nodiscard]] unsigned on_behalf_of(const Pe &master) const {
    return master.number < pes_.size() ? master.number
                                       : engines_[master.cluster].commands.front().pe->number;
  }
  // Lets earlier PEs run, and DMA bursts end. Call it before touching what other PEs can see.
  void catch_up() {
    scheduler_.catch_up();
    dma_.advance(scheduler_.current().clock);
  }
  // An earlier answer for this page no longer holds.
  void forget(soc::HostAddress page) {
    hits_.forget(page);
    run_ahead_.note_replacement(scheduler_.current().clock);
  }
  // Runs a function that `firmware` gave on the PE. It has the type bool(const void *, bool).
  bool call_firmware(Pe &pe, void *function, const void *address = nullptr, bool write = false);
  [[nodiscard]] void *firmware(std::string_view name) const { return program_.firmware(name); }
  // A fiber for work that the host does during a job. It starts `body` when first woken.
  soc::Fiber &host_fiber() { return host_fiber_; }
  void set_host_body(std::function<void()> body) { host_body_ = std::move(body); }

  // Stops the job. `what` gives cause and remedy, and continues "PE 3 ...".
  [[noreturn]] void fail(const Pe &pe, const davit_site *site, std::string_view what);
  // Stops the job for an access that the host's mappings forbid.
  [[noreturn]] void fail_access(const Pe &pe, const davit_site *site, soc::HostAddress address,
                                bool write);

private:
  friend struct Hooks;

  // machine.cpp: jobs and time.
  void prepare(const davit_task &task);
  void write_platform(const davit_task &task);
  [[noreturn]] void run_pe(Pe &pe);
  void collect(Result &result);
  Pe &take_over(int64_t budget);
  int64_t hand_back(Pe &pe);
  [[nodiscard]] Cycles clock_at(int64_t budget) const;
  void apply_invalidations();
  void charge(const Pe &pe, davit_part part) {
    if (profiler_)
      profiler_->charge(pe, nullptr, part);
  }

  // access.cpp: loads and stores.
  char *access(Pe &pe, soc::HostAddress address, uint64_t bytes, const davit_site *site);
  char *access_page(Pe &pe, const Request &request);
  std::optional<Translation> try_access(Pe &pe, const Request &request);
  Translation local_access(const Pe &pe, const Request &request);
  void touch(Pe &pe, soc::HostAddress address, bool write);
  void exchange_pins(Pe &pe, davit_pins &pins);

  // bursts.cpp: from a PE's DMA command to a burst in the engine.
  struct Command {
    soc::HostAddress from, to;
    uint32_t bytes;
    const Pe *pe;
    const davit_site *site;
  };
  struct StallingEngine : Pe {
    std::deque<Command> commands; // not yet translated
    std::vector<Pe *> waiting;    // for one of those to be
  };
  void command_burst(Pe &pe, uint32_t bytes);
  std::optional<Request> try_burst(Pe &master, const Command &command);
  [[noreturn]] void run_engine(StallingEngine &engine);
  void await_engine(Pe &pe, StallingEngine &engine);
  void await_burst(Pe &pe, uint64_t ticket);
  void sleep_for_dma(Pe &pe, Cycles until);

  // peripherals.cpp: registers.
  uintptr_t read_register(Pe &pe, uint32_t address);
  void write_register(Pe &pe, uint32_t address, uintptr_t value);
  void send_event(Pe &from, unsigned to, uint32_t events);

  // faults.cpp: messages.
  [[noreturn]] void fail_firmware(const Pe &pe, Fault cause);
  [[noreturn]] void fail_overflow(const Pe &pe, const davit_site *site, soc::HostAddress address);
  [[noreturn]] void fail_overrun(const Pe &pe, const davit_site *site);
  [[noreturn]] static void on_signal(int signal, void *address);
  [[nodiscard]] std::string describe(const Pe &pe, const davit_site *site,
                                     std::string_view what) const;
  [[nodiscard]] std::string describe_overflow(soc::HostAddress address) const;
  [[nodiscard]] std::string describe_signal() const;
  [[nodiscard]] std::string describe_deadlock() const;

  static Machine *running;

  Config config_;
  Translator &translator_;
  LocalMemory local_;
  soc::Scheduler scheduler_;
  soc::Dram dram_;
  EventUnit events_;
  Dma dma_;
  HitCache hits_;
  RunAhead run_ahead_;
  Program program_;
  Timeline timeline_;
  std::unique_ptr<Profiler> profiler_; // null without a report or a trace
  ThreadLocals thread_locals_;
  std::vector<Pe> pes_;
  std::vector<StallingEngine> engines_;
  soc::Fiber host_fiber_;
  std::function<void()> host_body_;
  bool pes_can_fill_dram_;

  // The job in hand.
  struct Job {
    const davit_task *task = nullptr;
    void *boot = nullptr, *exchange_pins = nullptr; // of the firmware
    bool can_pin = false;
    unsigned pinning_pes = 0; // that hold pins
    Pe *pe = nullptr;         // the one that runs, or last did
    Cycles given, deadline;   // when it got its budget, and when that runs out
    Cycles end;
    uint64_t accesses = 0, native_calls = 0;
    Cycles dma_waits, dram_waits, sleeps;
    bool mappings_changed = false;
    int signal = 0;
    void *signal_address = nullptr;
  } job_;
  std::string fault_;
  std::vector<char> poison_;

  // Invalidations from other threads.
  std::mutex invalidation_mutex_;
  std::condition_variable invalidation_done_;
  std::vector<std::pair<const void *, size_t>> invalidations_;
  std::atomic<bool> invalidation_pending_ = false;
  bool in_job_ = false;
};

// Points davit_rt_machine's hooks at the running machine.
void install_hooks(const Config &config);

} // namespace davit::pmca
