#include "runtime/core/ledger.hpp"

#include <davit/abi.h>

#include <span>

namespace davit::core {
namespace {

constexpr size_t max_jobs = 1000;
constexpr size_t max_reasons = 16; // for each kernel; a reason may hold an address, and so vary

size_t placement_index(KernelRecord &kernel, const Work &work) {
  auto &placements = kernel.placements;
  auto find = [&](std::string_view reason) {
    size_t index = 0;
    while (index < placements.size() &&
           (placements[index].status != work.status || placements[index].backend != work.place ||
            placements[index].reason != reason))
      ++index;
    return index;
  };
  std::string_view reason = work.reason.text;
  size_t index = find(reason);
  if (index == placements.size() && index >= max_reasons && !reason.empty()) {
    reason = "other reasons";
    index = find(reason);
  }
  if (index == placements.size())
    placements.push_back({work.place, std::string(reason), work.status, work.message.text, 0});
  return index;
}

} // namespace

void Tally::add(const Tally &other) {
  jobs += other.jobs;
  fallbacks += other.fallbacks;
  failures += other.failures;
  cycles += other.cycles;
  accesses += other.accesses;
  misses += other.misses;
  for (const auto &[name, value] : other.counters)
    counters[name] += value;
}

Ledger::Ledger() { accounts_.jobs.reserve(max_jobs); }

size_t Ledger::kernel_index(const davit_task &task) {
  const davit_site *site = task.site;
  std::string_view file = site ? reinterpret_cast<const char *>(site) + site->file_offset : "";
  uint32_t line = site ? site->line : 0;
  auto &kernels = accounts_.kernels;
  for (auto [entry, end] = by_name_.equal_range(task.name); entry != end; ++entry)
    if (kernels[entry->second].line == line && kernels[entry->second].file == file)
      return entry->second;

  KernelRecord &kernel = kernels.emplace_back();
  kernel.name = task.name;
  kernel.file = file;
  kernel.line = line;
  kernel.is_region = task.flags & DAVIT_TASK_TARGET_REGION;
  return by_name_.emplace(kernel.name, kernels.size() - 1)->second;
}

void Ledger::add_costs(const davit_task &task, const davit_outcome &outcome) {
  std::lock_guard lock(mutex_);
  KernelRecord &kernel = accounts_.kernels[kernel_index(task)];
  kernel.cycles += outcome.cycles;
  kernel.accesses += outcome.accesses;
  kernel.misses += outcome.misses;
  for (const davit_counter &counter : std::span(outcome.counters, outcome.counter_count)) {
    auto entry = kernel.counters.find(std::string_view(counter.name));
    if (entry == kernel.counters.end())
      entry = kernel.counters.emplace(counter.name, 0).first;
    entry->second += counter.value;
  }
}

void Ledger::add_job(const Work &work) {
  std::lock_guard lock(mutex_);
  size_t index = kernel_index(work.task);
  KernelRecord &kernel = accounts_.kernels[index];
  ++kernel.jobs;
  kernel.fallbacks += work.reason.text[0] != '\0';
  kernel.failures += work.status != DAVIT_OK;
  size_t placement = placement_index(kernel, work);
  ++kernel.placements[placement].jobs;
  if (accounts_.jobs.size() < max_jobs)
    accounts_.jobs.push_back({index, placement, work.cycles});
}

void Ledger::add_copy(const davit_task &task, uint64_t cycles) {
  if (cycles == 0)
    return;
  std::lock_guard lock(mutex_);
  size_t index = kernel_index(task);
  KernelRecord &kernel = accounts_.kernels[index];
  kernel.cycles += cycles;
  kernel.counters["time.copying"] += cycles;
  // The list holds only the first jobs, so the last one may not be in it.
  uint64_t listed = 0;
  for (JobRecord &job : accounts_.jobs)
    if (job.kernel == index && ++listed == kernel.jobs)
      job.cycles += cycles;
}

Accounts Ledger::snapshot() {
  std::lock_guard lock(mutex_);
  return accounts_;
}

} // namespace davit::core
