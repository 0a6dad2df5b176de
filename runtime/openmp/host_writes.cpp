#include "runtime/openmp/host_writes.hpp"

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstring>
#include <mutex>
#include <string>
#include <utility>

namespace davit::openmp {
namespace {

struct Doubt {
  Mapping mapping;
  int device;
  std::string kernel;
  bool was_used;
  std::vector<Span> changed;

  [[nodiscard]] bool overlaps(Span span) const {
    return std::ranges::any_of(
        changed, [&](Span part) { return part.begin < span.end && span.begin < part.end; });
  }
};

struct State {
  std::mutex mutex;
  std::vector<std::set<Span> *> logs; // of the watches
  std::vector<Doubt> doubts;
  std::set<std::string> said;
};

// Never destroyed, since libomptarget frees memory while the process exits.
State &state() {
  static auto *const instance = new State;
  return *instance;
}

// Most programs never need a watch, and so never take the lock.
std::atomic<bool> ever_watched;

Span span_of(const void *address, size_t bytes) {
  return {uintptr_t(address), uintptr_t(address) + bytes};
}

void subtract(std::vector<Span> &spans, Span hole) {
  std::vector<Span> rest;
  for (const Span span : spans) {
    if (span.begin < hole.begin)
      rest.push_back({span.begin, std::min(span.end, hole.begin)});
    if (hole.end < span.end)
      rest.push_back({std::max(span.begin, hole.end), span.end});
  }
  spans = std::move(rest);
}

template <class Predicate> void warn_if_any(const char *event, Predicate matters) {
  const std::lock_guard lock(state().mutex);
  const auto doubt = std::ranges::find_if(state().doubts, matters);
  if (doubt == state().doubts.end())
    return;
  const std::string message =
      "the host's side of " + std::to_string(doubt->mapping.bytes) +
      " mapped bytes changed while kernel " + doubt->kernel + " ran, and " + event +
      ". That kernel calls code without twins or follows a global pointer, and so may have written "
      "to the host's data in place of the copy. Pass such code the data as an argument, or require "
      "unified_shared_memory. If a host thread made the change, nothing is wrong";
  std::erase_if(state().doubts, matters);
  if (state().said.insert(doubt->kernel + event).second)
    std::fprintf(stderr, "davit: warning: %s\n", message.c_str());
}

} // namespace

HostWatch::HostWatch() {
  ever_watched = true;
  const std::lock_guard lock(state().mutex);
  state().logs.push_back(&copied_);
}

HostWatch::~HostWatch() {
  const std::lock_guard lock(state().mutex);
  std::erase(state().logs, &copied_);
}

void HostWatch::remember(const Mapping &mapping) {
  if (mapping.host_is_readable())
    before_[mapping.host].assign(mapping.host, mapping.host + mapping.bytes);
}

std::vector<Span> HostWatch::differences(const Mapping &mapping) const {
  const auto found = before_.find(mapping.host);
  if (found == before_.end() || !mapping.host_is_readable() ||
      std::memcmp(found->second.data(), mapping.host, mapping.bytes) == 0)
    return {};
  // A new number shares some bytes with the old, which would make a span of each element.
  constexpr size_t smallest_gap = 16;
  std::vector<Span> spans;
  for (size_t offset = 0; offset < mapping.bytes; ++offset) {
    if (found->second[offset] == mapping.host[offset])
      continue;
    const Span byte = span_of(mapping.host + offset, 1);
    if (!spans.empty() && byte.begin - spans.back().end < smallest_gap)
      spans.back().end = byte.end;
    else
      spans.push_back(byte);
  }
  return spans;
}

bool HostWatch::has_changed(const Mapping &mapping) const {
  std::vector<Span> changed = differences(mapping);
  const std::lock_guard lock(state().mutex);
  for (const Span span : copied_)
    subtract(changed, span);
  return !changed.empty();
}

void HostWatch::doubt_changes(const Mapping &mapping, int device, const char *kernel,
                              bool was_used) const {
  std::vector<Span> changed = differences(mapping);
  const std::lock_guard lock(state().mutex);
  for (const Span span : copied_)
    subtract(changed, span);
  if (changed.empty())
    return;
  auto &doubts = state().doubts;
  const auto earlier = std::ranges::find(doubts, mapping.copy,
                                         [](const Doubt &doubt) { return doubt.mapping.copy; });
  if (earlier == doubts.end()) {
    doubts.push_back({mapping, device, kernel, was_used, std::move(changed)});
    return;
  }
  earlier->was_used |= was_used;
  std::vector<Span> all = std::exchange(earlier->changed, {});
  all.insert(all.end(), changed.begin(), changed.end());
  std::ranges::sort(all);
  for (const Span span : all)
    if (!earlier->changed.empty() && span.begin <= earlier->changed.back().end)
      earlier->changed.back().end = std::max(earlier->changed.back().end, span.end);
    else
      earlier->changed.push_back(span);
}

void note_copy(const void *host, const void *copy, size_t bytes) {
  if (!ever_watched)
    return;
  const std::lock_guard lock(state().mutex);
  for (std::set<Span> *log : state().logs)
    log->insert(span_of(host, bytes));
  for (Doubt &doubt : state().doubts)
    if (doubt.mapping.translate(host) == copy)
      subtract(doubt.changed, span_of(host, bytes));
  std::erase_if(state().doubts, [](const Doubt &doubt) { return doubt.changed.empty(); });
}

void check_copy_back(const void *copy, size_t bytes) {
  if (!ever_watched)
    return;
  warn_if_any("a copy back would overwrite the change", [&](const Doubt &doubt) {
    // `omp_target_memcpy` may read the copy into other memory.
    const uintptr_t source = uintptr_t(copy) - uintptr_t(doubt.mapping.copy);
    const uintptr_t original = uintptr_t(doubt.mapping.host) + source;
    return source < doubt.mapping.bytes && doubt.overlaps({original, original + bytes});
  });
}

void check_launch(const KernelArguments &arguments, int device) {
  if (!ever_watched)
    return;
  warn_if_any("another kernel would use the copy, which lacks the change", [&](const Doubt &doubt) {
    // A `declare target` variable has no buffer, and kernels have it without an argument.
    bool used = !doubt.mapping.buffer;
    for (uint32_t index = 0; index < arguments.count; ++index)
      used |= arguments.sizes[index]
                  ? doubt.overlaps(span_of(arguments.pointers[index], arguments.sizes[index]))
                  : doubt.mapping.holds(arguments.pointers[index]);
    return used && doubt.device == device;
  });
}

void check_release(const void *buffer) {
  if (!ever_watched || !buffer)
    return;
  warn_if_any("the copy that it used never got the change",
              [&](const Doubt &doubt) { return doubt.mapping.buffer == buffer && doubt.was_used; });
  const std::lock_guard lock(state().mutex);
  std::erase_if(state().doubts, [&](const Doubt &doubt) { return doubt.mapping.buffer == buffer; });
}

void forget_host_writes() {
  const std::lock_guard lock(state().mutex);
  state().doubts.clear();
}

} // namespace davit::openmp
