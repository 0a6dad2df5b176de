#include "runtime/openmp/mapped_globals.hpp"

#include "runtime/binding/binding.hpp"
#include "runtime/binding/reach.hpp"
#include "runtime/core/bridge.h"
#include "runtime/openmp/device_memory.hpp"

#include <omp.h>

#include <algorithm>
#include <cstring>
#include <deque>
#include <span>
#include <string>
#include <string_view>

namespace davit::openmp {
namespace {

using binding::Variable;

// Host memory and its copy on the kernel's device.
struct Mapping {
  char *host, *copy;
  size_t bytes;
  void *buffer = nullptr; // what libomptarget allocated, if it did
  bool by_this_thread = false;

  [[nodiscard]] bool holds(const void *address) const {
    return uintptr_t(address) - uintptr_t(host) < bytes;
  }
  // Also for the base of a section, which lies before it.
  [[nodiscard]] void *translate(const void *address) const {
    return reinterpret_cast<void *>(uintptr_t(copy) + uintptr_t(address) - uintptr_t(host));
  }
  [[nodiscard]] Mapping within(const Variable &variable) const {
    Mapping part = *this;
    part.host = std::max(host, variable.address);
    part.copy = static_cast<char *>(translate(part.host));
    char *const end =
        variable.bytes ? std::min(host + bytes, variable.address + variable.bytes) : host + bytes;
    part.bytes = end - part.host;
    return part;
  }
  [[nodiscard]] size_t hash() const { return std::hash<std::string_view>()({host, bytes}); }
};

class Launch {
public:
  Launch(const binding::Reach &reach, const KernelArguments &arguments, int device)
      : arguments_(arguments), device_(device) {
    find_mappings(reach);
    for (const Variable &variable : reach.variables)
      plan(variable);
    if (reach.calls_unknown_code)
      for (const Mapping &mapping : mappings_)
        // Another thread may be working on the host's side of what it mapped.
        if (mapping.by_this_thread &&
            (is_argument(mapping) || binding::object_of(mapping.host) == reach.host_object))
          hashed_.emplace_back(&mapping, mapping.hash());
  }

  ~Launch() {
    for (const Mapping &mapping : mappings_)
      if (mapping.buffer)
        DeviceMemory::instance().unpin(mapping.buffer);
  }
  Launch(const Launch &) = delete;
  Launch &operator=(const Launch &) = delete;

  // Returns what went wrong, if anything did.
  std::string run(const std::function<void()> &launch) {
    if (std::string problem = compare(); !problem.empty())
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
    if (std::string problem = compare(); !problem.empty())
      return problem;
    for (const auto &[mapping, hash] : hashed_)
      if (mapping->hash() != hash)
        return "calls code without twins, and the host's side of " +
               std::to_string(mapping->bytes) +
               " mapped bytes changed meanwhile. Such code uses the host's variables, not their "
               "copies. Pass it the data as an argument";
    return "";
  }

private:
  // All questions to libomptarget come before the first pin, which may hold up a thread inside it.
  void find_mappings(const binding::Reach &reach) {
    DeviceMemory &memory = DeviceMemory::instance();
    for (const auto &buffer : memory.copies()) {
      // This leaves out other devices and private copies. A buffer may begin with padding.
      auto *copy = static_cast<char *>(omp_get_mapped_ptr(buffer.host, device_));
      if (const size_t padding = uintptr_t(copy) - uintptr_t(buffer.address);
          padding < buffer.bytes)
        mappings_.push_back({buffer.host, copy, buffer.bytes - padding, buffer.address,
                             buffer.maker == std::this_thread::get_id()});
    }
    // Those that are `declare target`, or were associated by hand.
    for (const Variable &variable : reach.variables)
      if (variable.bytes && !mapping_at(variable.address) &&
          omp_target_is_present(variable.address + variable.bytes - 1, device_))
        if (void *copy = omp_get_mapped_ptr(variable.address, device_))
          mappings_.push_back({variable.address, static_cast<char *>(copy), variable.bytes});
    std::erase_if(mappings_, [&](const Mapping &mapping) {
      return mapping.buffer && !memory.pin(mapping.buffer);
    });
  }

  [[nodiscard]] const Mapping *mapping_at(const void *address) const {
    const auto found = std::ranges::find_if(
        mappings_, [&](const Mapping &mapping) { return mapping.holds(address); });
    return found != mappings_.end() ? &*found : nullptr;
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
        parts.push_back(mapping.within(variable));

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
    if (!(variable.flags & DAVIT_SYMBOL_HOLDS_POINTERS) || mappings_.empty())
      return;
    std::vector<const Mapping *> found;
    for (size_t offset = 0; offset + sizeof(void *) <= variable.bytes; offset += sizeof(void *)) {
      void *pointer = nullptr;
      std::memcpy(static_cast<void *>(&pointer), content + offset, sizeof(void *));
      if (const Mapping *mapping = mapping_behind(pointer);
          mapping && std::ranges::count(found, mapping) == 0) {
        found.push_back(mapping);
        compared_.emplace_back(&variable, *mapping);
      }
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

  // While the two sides are alike, it does not matter which of them the code uses.
  [[nodiscard]] std::string compare() const {
    for (const auto &[variable, mapping] : compared_)
      if (std::memcmp(mapping.host, mapping.copy, mapping.bytes) != 0)
        return std::string("calls code that uses the host's '") + variable->name + "', but " +
               (size_t(mapping.host - variable->address) < std::max<size_t>(variable->bytes, 1)
                    ? "that"
                    : "what that points to") +
               " is also mapped, and the two sides differ. Mark the variable and the functions "
               "that use it `declare target`, pass it as an argument";
    return "";
  }

  const KernelArguments &arguments_;
  int device_;
  std::vector<Mapping> mappings_;
  std::vector<std::pair<void **, void *>> moves_; // a slot, and the value that it does not have now
  std::deque<void *> pointers_;                   // each stands in for a pointer variable
  std::vector<std::pair<const Variable *, Mapping>> compared_;
  std::vector<std::pair<const Mapping *, size_t>> hashed_;
};

} // namespace

void launch_with_mapped_globals(const davit_kernel &kernel, const KernelArguments &arguments,
                                int device, const std::function<void()> &launch) {
  const auto reach = binding::reach_of(kernel);
  if (!reach)
    return launch();
  const std::string problem = Launch(*reach, arguments, device).run(launch);
  if (!problem.empty())
    davit_rt_fail(DAVIT_ERROR_UNSUPPORTED, ("kernel " + std::string(kernel.name) + " " + problem +
                                            ", or require unified_shared_memory")
                                               .c_str());
}

} // namespace davit::openmp
