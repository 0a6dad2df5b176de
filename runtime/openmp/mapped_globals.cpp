#include "runtime/openmp/mapped_globals.hpp"

#include "runtime/binding/binding.hpp"
#include "runtime/binding/reach.hpp"
#include "runtime/core/bridge.h"
#include "runtime/openmp/device_memory.hpp"
#include "runtime/openmp/host_writes.hpp"

#include <omp.h>

#include <algorithm>
#include <cstring>
#include <deque>
#include <optional>
#include <span>
#include <string>

namespace davit::openmp {
namespace {

using binding::Variable;

Mapping within(const Mapping &whole, const Variable &variable) {
  Mapping part = whole;
  part.host = std::max(whole.host, variable.address);
  part.copy = static_cast<char *>(whole.translate(part.host));
  char *const end = whole.host + whole.bytes;
  part.bytes =
      (variable.bytes ? std::min(end, variable.address + variable.bytes) : end) - part.host;
  return part;
}

template <class Visitor> void for_each_word(const char *content, size_t bytes, Visitor visit) {
  for (size_t offset = 0; offset + sizeof(void *) <= bytes; offset += sizeof(void *)) {
    void *word = nullptr;
    std::memcpy(static_cast<void *>(&word), content + offset, sizeof(void *));
    visit(word);
  }
}

// Keeps both sides of mappings in being while they are read. The kernel must not run meanwhile,
// since it may wait for a thread that unmaps one.
class Pins {
public:
  // Drops those that have been unmapped.
  explicit Pins(std::vector<Mapping> &mappings) : mappings_(mappings) {
    std::erase_if(mappings, [](const Mapping &mapping) {
      return mapping.buffer && !DeviceMemory::instance().pin(mapping.buffer, mapping.serial);
    });
  }
  ~Pins() {
    for (const Mapping &mapping : mappings_)
      if (mapping.buffer)
        DeviceMemory::instance().unpin(mapping.buffer);
  }
  Pins(const Pins &) = delete;
  Pins &operator=(const Pins &) = delete;

private:
  const std::vector<Mapping> &mappings_;
};

class Launch {
public:
  Launch(const char *kernel, const binding::Reach &reach, const KernelArguments &arguments,
         int device)
      : kernel_(kernel), reach_(reach), arguments_(arguments), device_(device),
        may_stray_(reach.calls_unknown_code) {}

  // Returns what went wrong, if anything did.
  std::string run(const std::function<void()> &launch) {
    find_mappings();
    if (std::string problem = prepare(); !problem.empty())
      return problem;
    if (moves_.empty()) {
      const std::shared_lock lock(binding::slots_mutex());
      launch();
    } else {
      const std::unique_lock lock(binding::slots_mutex());
      swap_slots();
      launch();
      swap_slots();
    }
    return check();
  }

private:
  std::string prepare() {
    const Pins pins(mappings_);
    for (const Variable &variable : reach_.variables)
      plan(variable);
    if (may_stray_ && !mappings_.empty()) {
      watch_.emplace();
      for (const Mapping &mapping : mappings_)
        watch_->remember(mapping);
    }
    return compare();
  }

  std::string check() {
    const Pins pins(mappings_);
    if (std::string problem = compare(); !problem.empty() || !watch_)
      return problem;
    for (const Mapping &mapping : mappings_) {
      const bool used = is_argument(mapping);
      // Another thread may be at work on what it mapped, and heap or stack that was left mapped may
      // have a new owner.
      if (!mapping.by_this_thread || (!used && !is_global(mapping)))
        watch_->doubt_changes(mapping, device_, kernel_, used || !mapping.buffer);
      else if (watch_->has_changed(mapping))
        return std::string(reach_.calls_unknown_code ? "calls code without twins"
                                                     : "calls code that follows a global pointer") +
               ", and the host's side of " + std::to_string(mapping.bytes) +
               " mapped bytes changed meanwhile. Such code uses the host's variables, not their "
               "copies. Pass it the data as an argument";
    }
    return "";
  }

  // All questions to libomptarget come before the first pin, which may hold up a thread inside it.
  void find_mappings() {
    DeviceMemory &memory = DeviceMemory::instance();
    for (const auto &buffer : memory.copies()) {
      // This leaves out other devices and private copies. A buffer may begin with padding.
      auto *copy = static_cast<char *>(omp_get_mapped_ptr(buffer.host, device_));
      if (const size_t padding = uintptr_t(copy) - uintptr_t(buffer.address);
          padding < buffer.bytes)
        mappings_.push_back({buffer.host, copy, buffer.bytes - padding, buffer.address,
                             buffer.serial, buffer.maker == std::this_thread::get_id()});
    }
    std::ranges::sort(mappings_, {}, &Mapping::host);
    for (const auto &[host, bytes] : memory.declared_variables())
      add_if_present(host, bytes);
    for (const Variable &variable : reach_.variables) // it may have been associated by hand
      add_if_present(variable.address, variable.bytes);
  }

  void add_if_present(char *host, size_t bytes) {
    if (!bytes || mapping_at(host) || !omp_target_is_present(host + bytes - 1, device_))
      return;
    if (auto *copy = static_cast<char *>(omp_get_mapped_ptr(host, device_)); copy && copy != host)
      mappings_.insert(std::ranges::upper_bound(mappings_, host, {}, &Mapping::host),
                       {host, copy, bytes});
  }

  [[nodiscard]] const Mapping *mapping_at(const void *address) const {
    const auto next =
        std::ranges::upper_bound(mappings_, static_cast<const char *>(address), {}, &Mapping::host);
    return next != mappings_.begin() && next[-1].holds(address) ? &next[-1] : nullptr;
  }

  [[nodiscard]] bool is_global(const Mapping &mapping) const {
    return binding::object_of(mapping.host) == reach_.host_object;
  }

  [[nodiscard]] bool is_argument(const Mapping &mapping) const {
    return std::ranges::any_of(std::span(arguments_.pointers, arguments_.count),
                               [&](const void *pointer) { return mapping.holds(pointer); });
  }

  // What a pointer leads into, as `p` does with `map(p[4:8])`.
  [[nodiscard]] const Mapping *mapping_behind(const void *pointer) const {
    for (uint32_t index = 0; pointer && index < arguments_.count; ++index)
      if (arguments_.bases[index] == pointer)
        if (const Mapping *mapping = mapping_at(arguments_.pointers[index]))
          return mapping;
    return mapping_at(pointer);
  }

  void plan(const Variable &variable) {
    std::vector<Mapping> parts;
    for (const Mapping &mapping : mappings_)
      if (mapping.holds(variable.address) ||
          uintptr_t(mapping.host) - uintptr_t(variable.address) < variable.bytes)
        parts.push_back(within(mapping, variable));

    // A region keeps to the section that it maps, but a callee may stray outside it.
    const bool captured = variable.flags & DAVIT_SYMBOL_CAPTURED;
    const bool movable = !variable.slots.empty();
    if (movable && captured && (variable.flags & DAVIT_SYMBOL_POINTER)) {
      const void *pointer = *reinterpret_cast<void **>(variable.address);
      if (const Mapping *mapping = mapping_behind(pointer))
        return move(variable, &pointers_.emplace_back(mapping->translate(pointer)));
    }
    if (movable && parts.size() == 1 && (captured || parts[0].bytes == variable.bytes)) {
      auto *copy = static_cast<char *>(parts[0].translate(variable.address));
      if (parts[0].bytes == variable.bytes)
        watch_pointees(variable, copy);
      return move(variable, copy);
    }
    for (const Mapping &part : parts)
      compared_.emplace_back(&variable, part);
    watch_pointees(variable, variable.address);
  }

  void watch_pointees(const Variable &variable, const char *content) {
    if (mappings_.empty())
      return;
    may_stray_ |= !variable.bytes;
    if (!(variable.flags & DAVIT_SYMBOL_HOLDS_POINTERS)) {
      // A union or an integer may hold an address too. Large tables would slow every launch.
      constexpr size_t searched_bytes = 4096;
      for_each_word(content, std::min(variable.bytes, searched_bytes),
                    [&](const void *word) { may_stray_ |= mapping_behind(word) != nullptr; });
      return;
    }
    std::vector<const Mapping *> unsearched;
    const auto follow = [&](const Mapping *mapping) {
      if (mapping && followed_.insert(mapping->host).second && mapping->host_is_readable()) {
        compared_.emplace_back(&variable, *mapping);
        unsearched.push_back(mapping);
      }
    };
    // The extent of data that is not mapped is unknown, so the pointers in it cannot be followed.
    for_each_word(content, variable.bytes, [&](const void *word) {
      may_stray_ = may_stray_ || (word && !binding::leads_nowhere(word));
      follow(mapping_behind(word));
    });
    while (!unsearched.empty()) {
      const Mapping &mapping = *unsearched.back();
      unsearched.pop_back();
      const size_t skipped = std::min(-uintptr_t(mapping.host) % sizeof(void *), mapping.bytes);
      for_each_word(mapping.host + skipped, mapping.bytes - skipped,
                    [&](const void *word) { follow(mapping_at(word)); });
    }
  }

  void move(const Variable &variable, void *address) {
    for (void **slot : variable.slots)
      moves_.emplace_back(slot, address);
  }

  void swap_slots() {
    for (auto &[slot, other] : moves_)
      std::swap(*slot, other);
  }

  [[nodiscard]] bool is_still_mapped(const Mapping &part) const {
    const Mapping *whole = mapping_at(part.host);
    return whole && whole->serial == part.serial;
  }

  // While the two sides are alike, it does not matter which of them the code uses.
  [[nodiscard]] std::string compare() const {
    for (const auto &[variable, mapping] : compared_)
      if (is_still_mapped(mapping) && std::memcmp(mapping.host, mapping.copy, mapping.bytes) != 0)
        return std::string("calls code that uses the host's '") + variable->name + "', but " +
               (size_t(mapping.host - variable->address) < std::max<size_t>(variable->bytes, 1)
                    ? "that"
                    : "what that points to") +
               " is also mapped, and the two sides differ. Mark the variable and the functions "
               "that use it `declare target`, pass it as an argument";
    return "";
  }

  const char *kernel_;
  const binding::Reach &reach_;
  const KernelArguments &arguments_;
  int device_;
  bool may_stray_;                // the kernel may reach the host's side of any mapping
  std::vector<Mapping> mappings_; // in the host's order
  std::vector<std::pair<void **, void *>> moves_; // a slot, and the value that it does not have now
  std::deque<void *> pointers_;                   // each stands in for a pointer variable
  std::vector<std::pair<const Variable *, Mapping>> compared_;
  std::set<const char *> followed_;
  std::optional<HostWatch> watch_;
};

} // namespace

void launch_with_mapped_globals(const davit_kernel &kernel, const KernelArguments &arguments,
                                int device, const std::function<void()> &launch) {
  check_launch(arguments, device);
  const auto reach = binding::reach_of(kernel);
  if (!reach)
    return launch();
  const std::string problem = Launch(kernel.name, *reach, arguments, device).run(launch);
  if (!problem.empty())
    davit_rt_fail(DAVIT_ERROR_UNSUPPORTED, ("kernel " + std::string(kernel.name) + " " + problem +
                                            ", or require unified_shared_memory")
                                               .c_str());
}

} // namespace davit::openmp
