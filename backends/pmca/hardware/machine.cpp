#include "backends/pmca/hardware/budget.hpp"
#include "backends/pmca/hardware/signals.hpp"
#include "backends/soc/physical_memory.hpp"

#include <cstring>
#include <fmt/format.h>
#include <pthread.h>

namespace davit::pmca {
namespace {

// Twins find the machine through one global, so only one job runs in a process at a time.
std::mutex job_mutex;
thread_local const Machine *job_on_this_thread = nullptr;

// Hands out pieces of a scratchpad.
class Layout {
public:
  explicit Layout(char *begin) : next_(begin) {}
  void *zeroed(size_t bytes) {
    bytes = (bytes + 15) & ~size_t{15};
    return std::memset(std::exchange(next_, next_ + bytes), 0, bytes);
  }
  [[nodiscard]] char *next() const { return next_; }

private:
  char *next_;
};

} // namespace

Machine *Machine::running = nullptr;

Machine::Machine(const davit_core &core, const Config &config, const HostCpu &host,
                 Translator &translator)
    : config_(config), translator_(translator),
      local_(config, config.clusters * (config.pes + config.dma_stalls) + 1),
      dram_(config.dram_latency, config.dram_bytes_per_cycle),
      events_(scheduler_, config.event_latency), dma_(config, dram_, translator),
      hits_(config.clusters), run_ahead_(config.quantum), program_(core, config_),
      timeline_(core, config_),
      profiler_(core.reporting
                    ? std::make_unique<Profiler>(core, config_, host, hits_, translator, timeline_)
                    : nullptr),
      pes_(config.clusters * config.pes), engines_(config.dma_stalls ? config.clusters : 0),
      pes_can_fill_dram_(double(pes_.size() * beat_bytes) / double(config.dram_latency.count + 1) >
                         config.dram_bytes_per_cycle) {
  // A forked child has none of its parent's jobs, whichever thread was running one.
  [[maybe_unused]] static const int once =
      pthread_atfork(nullptr, nullptr, [] { new (&job_mutex) std::mutex; });

  const size_t stack_bytes = config.stack_bytes - soc::page_bytes;
  unsigned count = 0;
  const auto add = [&](soc::Fiber &fiber, std::function<void()> body) {
    fiber.bind(count, local_.stack_top(count), stack_bytes, std::move(body));
    scheduler_.add(fiber);
    return count++;
  };
  for (Pe &pe : pes_) {
    pe.number = add(pe, [this, &pe] { run_pe(pe); });
    pe.cluster = pe.number / config.pes;
  }
  for (StallingEngine &engine : engines_) {
    engine.number = add(engine, [this, &engine] { run_engine(engine); });
    engine.cluster = engine.number - pes_.size();
  }
  add(host_fiber_, [this] { host_body_(); });
}

void Machine::write_platform(const davit_task &task) {
  Platform platform{.clusters = config_.clusters,
                    .pes = config_.pes,
                    .clock_mhz = config_.clock_mhz,
                    .handler = Handler::none,
                    .handler_pe = UINT32_MAX,
                    .dma_overlap = config_.dma_overlap,
                    .target_region = (task.flags & DAVIT_TASK_TARGET_REGION) != 0,
                    .code = task.code,
                    .frame = task.frame};
  translator_.begin(*this, task, platform);
  if (profiler_)
    profiler_->begin(task, platform.handler_pe);
  // Tables take up to four of a RAB's slices. An IOMMU does not say what it holds.
  run_ahead_.clear(platform.slices ? std::max(platform.slices, 5U) - 4 : 32);

  Layout first(local_.l1(0));
  first.zeroed(sizeof(Platform));
  platform.vmm = first.zeroed(vmm_state_bytes(platform.slices, platform.options.l2_tlb));
  job_.can_pin = platform.max_pinned != 0;
  platform.crew = static_cast<Crew *>(first.zeroed(sizeof(Crew)));
  platform.root = static_cast<void **>(first.zeroed(sizeof(void *)));
  platform.l1 = static_cast<Arena *>(first.zeroed(sizeof(Arena) * config_.clusters));
  platform.l2 = static_cast<Arena *>(first.zeroed(sizeof(Arena)));
  *platform.l2 = {.begin = local_.l2(), .end = local_.l2() + config_.l2_bytes};
  for (unsigned cluster = 0; cluster < config_.clusters; ++cluster) {
    char *const l1 = local_.l1(cluster);
    Layout other(l1);
    std::memcpy(other.zeroed(sizeof platform), &platform, sizeof platform);
    platform.l1[cluster] = {.begin = cluster == 0 ? first.next() : other.next(),
                            .end = l1 + config_.l1_bytes};
  }
  for (Pe &pe : pes_)
    pe.registers.event_mask =
        pe.number == platform.handler_pe ? event::miss : event::software | event::errand;
}

void Machine::prepare(const davit_task &task) {
  if (program_.refresh() && profiler_)
    profiler_->reset();
  program_.add_entry(reinterpret_cast<void *>(task.code));
  job_ = {.task = &task,
          .boot = program_.firmware("davit_boot"),
          .exchange_pins = program_.firmware("davit_exchange_pins"),
          .pe = &pes_.front()};

  install_hooks(config_);
  fault_.clear();
  hits_.clear();
  dram_.clear();
  dma_.clear();
  events_.clear();
  thread_locals_.begin();
  for (Pe &pe : pes_) {
    pe.registers = {};
    pe.site = task.site;
    pe.started = false;
  }
  for (StallingEngine &engine : engines_) {
    engine.registers = {.event_mask = event::software};
    engine.commands.clear();
    engine.waiting.clear();
  }
  pes_.front().registers.awaits_event = false;
  write_platform(task);
}

bool Machine::call_firmware(Pe &pe, void *function, const void *address, bool write) {
  const Profiler::Call call = profiler_ ? profiler_->begin_call(pe) : Profiler::Call();
  davit_rt_machine.budget = hand_back(pe);
  const bool result = reinterpret_cast<bool (*)(const void *, bool)>(function)(address, write);
  take_over(davit_rt_machine.budget);
  if (profiler_)
    profiler_->end_call(pe, call);
  return result;
}

void Machine::run_pe(Pe &pe) {
  pe.started = true;
  if (profiler_)
    profiler_->start(pe);
  std::string escaped;
  try {
    call_firmware(pe, job_.boot);
    catch_up();
    for (StallingEngine &engine : engines_)
      while (!engine.commands.empty())
        await_engine(pe, engine);
    charge(pe, DAVIT_PART_DMA);
    job_.end = std::max(pe.clock, dma_.drain());
    if (job_.end > config_.max_cycles)
      fail_overrun(pe, nullptr);
    scheduler_.stop();
  } catch (const std::exception &exception) {
    escaped = fmt::format("an exception (\"{}\")", exception.what());
  } catch (...) {
    escaped = "an exception";
  }
  fail(take_over(davit_rt_machine.budget), nullptr,
       "threw " + escaped + " that nothing caught; catch it inside the kernel");
}

void Machine::run(const davit_task &task, double origin_ns, Result &result) {
  result.counters.clear();
  result.lines.clear();
  if (job_on_this_thread) {
    result = {
        .status = DAVIT_ERROR_UNSUPPORTED,
        .message =
            "a kernel cannot launch a job on a simulated accelerator; call the function directly"};
    return;
  }
  const std::lock_guard job_lock(job_mutex);
  timeline_.begin(origin_ns);
  prepare(task);
  const auto set_in_job = [this](bool in_job) {
    const std::lock_guard lock(invalidation_mutex_);
    in_job_ = in_job;
    running = in_job ? this : nullptr;
    job_on_this_thread = running;
    if (invalidation_pending_.exchange(false, std::memory_order_relaxed)) {
      invalidations_.clear(); // the next job starts afresh anyway
      invalidation_done_.notify_all();
    }
  };

  set_in_job(true);
  soc::Scheduler::End end{};
  {
    const SignalScope signals(on_signal);
    end = scheduler_.run(pes_.front());
  }
  set_in_job(false);

  if (job_.signal) {
    release_standard_streams();
    fault_ = describe_signal();
  } else if (end == soc::Scheduler::End::all_asleep)
    fault_ = describe_deadlock();
  collect(result);
}

void Machine::collect(Result &result) {
  result.status = fault_.empty() ? DAVIT_OK : DAVIT_ERROR_FAULT;
  result.message = fault_;
  result.cycles = fault_.empty() ? job_.end : job_.pe->clock;
  result.accesses = job_.accesses;
  if (profiler_)
    job_.native_calls += profiler_->end(pes_, dma_.bytes_moved(), result.counters, result.lines);
  result.counters.insert(result.counters.end(), {{"native_calls", job_.native_calls},
                                                 {"dma_bytes", dma_.bytes_moved()},
                                                 {"waits.dma", job_.dma_waits.count},
                                                 {"waits.bandwidth", job_.dram_waits.count},
                                                 {"waits.synchronisation", job_.sleeps.count}});
  result.misses = translator_.end(result.counters);
}

void Machine::invalidate(const void *memory, size_t bytes) {
  if (job_on_this_thread == this) {
    dma_.drain();
    translator_.invalidate(soc::host_address(memory), bytes);
    return;
  }
  std::unique_lock lock(invalidation_mutex_);
  if (!in_job_)
    return;
  invalidations_.emplace_back(memory, bytes);
  invalidation_pending_.store(true, std::memory_order_relaxed);
  invalidation_done_.wait(lock, [this] { return invalidations_.empty(); });
}

// Bursts in flight end first, as a kernel waits for DMA before it takes a page away.
void Machine::apply_invalidations() {
  dma_.drain();
  if (std::exchange(job_.mappings_changed, false))
    translator_.revalidate();
  const std::lock_guard lock(invalidation_mutex_);
  for (const auto &[memory, bytes] : invalidations_)
    translator_.invalidate(soc::host_address(memory), bytes);
  invalidations_.clear();
  invalidation_pending_.store(false, std::memory_order_relaxed);
  invalidation_done_.notify_all();
}

void Machine::report(davit_writer &writer) {
  // A program may exit while a job runs, and that job may never end.
  if (job_on_this_thread)
    return;
  if (const std::unique_lock lock(job_mutex, std::try_to_lock); lock)
    program_.report(writer);
}

} // namespace davit::pmca

extern "C" bool davit_sim_in_job() noexcept { return davit::pmca::job_on_this_thread != nullptr; }
