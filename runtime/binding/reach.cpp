#include "runtime/binding/reach.hpp"

#include "runtime/binding/binding.hpp"

#include <algorithm>
#include <map>
#include <mutex>
#include <set>
#include <span>
#include <unordered_map>
#include <utility>

namespace davit::binding {
namespace {

using Node = std::pair<const davit_graph *, uint32_t>;

class Walk {
public:
  explicit Walk(const std::vector<Link> &links) : image_(object_of(links.front().imports)) {
    reach_.host_object = object_of(links.front().exports);
    index(links.front().imports->graphs);
    index(links.front().exports->graphs);
    for (const Link &link : links)
      for (const davit_fixup &fixup : std::span(link.imports->fixups, link.imports->fixup_count))
        copied_into_data_.insert(fixup.import);
  }

  Reach from(void *entry) && {
    follow(entry);
    while (!unvisited_.empty()) {
      const auto [graph, index] = unvisited_.back();
      unvisited_.pop_back();
      const auto [first, last] = uses_of(*graph).equal_range(index);
      for (auto use = first; use != last; ++use) {
        add({graph, use->second});
        if (use->second < graph->symbol_count)
          visit(graph->symbols[use->second]);
      }
    }
    for (auto &[address, variable] : variables_) {
      if (fixed_.contains(address))
        variable.slots.clear();
      if (!variable.slots.empty() || object_of(address) == reach_.host_object)
        reach_.variables.push_back(std::move(variable));
    }
    return std::move(reach_);
  }

private:
  using Uses = std::unordered_multimap<uint32_t, uint32_t>;

  void index(const davit_graphs &graphs) {
    for (const davit_graph &graph : std::span(graphs.begin, graphs.end))
      for (uint32_t index = 0; index < graph.symbol_count; ++index)
        if (graph.symbols[index].flags & DAVIT_SYMBOL_DEFINED)
          definitions_.try_emplace(graph.symbols[index].address, &graph, index);
  }

  const Uses &uses_of(const davit_graph &graph) {
    const auto [place, added] = uses_.try_emplace(&graph);
    if (added)
      for (const davit_use &use : std::span(graph.uses, graph.use_count))
        place->second.emplace(use.user, use.used);
    return place->second;
  }

  void add(const Node &node) {
    if (seen_.insert(node).second)
      unvisited_.push_back(node);
  }

  /// Returns the definition, if any graph has it.
  const davit_symbol *follow(void *address) {
    const auto found = definitions_.find(address);
    if (found == definitions_.end())
      return nullptr;
    add(found->second);
    return &found->second.first->symbols[found->second.second];
  }

  void visit(const davit_symbol &symbol) {
    auto *import =
        symbol.flags & DAVIT_SYMBOL_IMPORT ? static_cast<davit_import *>(symbol.address) : nullptr;
    void *address = import ? import->address : symbol.address;
    if (!address || !visited_.insert(&symbol).second)
      return;
    const davit_symbol *definition = follow(address);
    if (!definition && (symbol.flags & DAVIT_SYMBOL_FUNCTION))
      reach_.calls_unknown_code |= object_of(address) == reach_.host_object;
    if (!symbol.name || object_of(address) == image_)
      return;

    const Variable first{static_cast<char *>(address), symbol.name, 0, DAVIT_SYMBOL_CAPTURED, {}};
    Variable &variable = variables_.try_emplace(address, first).first->second;
    variable.bytes = std::max({variable.bytes, symbol.bytes, definition ? definition->bytes : 0});
    variable.flags |= symbol.flags & (DAVIT_SYMBOL_POINTER | DAVIT_SYMBOL_HOLDS_POINTERS);
    if (!(symbol.flags & DAVIT_SYMBOL_CAPTURED))
      variable.flags &= ~uint64_t{DAVIT_SYMBOL_CAPTURED};
    if (import && !copied_into_data_.contains(import))
      variable.slots.push_back(&import->address);
    else
      fixed_.insert(address);
  }

  const void *image_;
  Reach reach_;
  std::unordered_map<const void *, Node> definitions_;
  std::unordered_map<const davit_graph *, Uses> uses_;
  std::set<const davit_import *> copied_into_data_;
  std::set<Node> seen_;
  std::set<const davit_symbol *> visited_;
  std::vector<Node> unvisited_;
  std::map<void *, Variable> variables_;
  std::set<void *> fixed_; ///< variables that some code or data names without a slot
};

std::shared_ptr<const Reach> walk_from(const davit_kernel &kernel) {
  const std::vector<Link> links = links_of(&kernel);
  if (links.empty())
    return nullptr;
  const std::shared_lock lock(slots_mutex());
  Reach reach = Walk(links).from(kernel.entry);
  if (reach.variables.empty() && !reach.calls_unknown_code)
    return nullptr;
  return std::make_shared<const Reach>(std::move(reach));
}

struct Cache {
  std::mutex mutex;
  uint64_t generation = 0;
  std::unordered_map<const davit_kernel *, std::shared_ptr<const Reach>> reaches;
};

} // namespace

std::shared_ptr<const Reach> reach_of(const davit_kernel &kernel) {
  const uint64_t generation = generation_of_links();
  if (generation == 0)
    return nullptr;
  static Cache &cache = *new Cache; // a destructor may launch a kernel
  std::unique_lock lock(cache.mutex);
  if (std::exchange(cache.generation, generation) != generation)
    cache.reaches.clear();
  if (const auto found = cache.reaches.find(&kernel); found != cache.reaches.end())
    return found->second;
  lock.unlock();
  auto reach = walk_from(kernel);
  lock.lock();
  return cache.reaches[&kernel] = std::move(reach);
}

std::shared_mutex &slots_mutex() {
  static auto *const mutex = new std::shared_mutex;
  return *mutex;
}

} // namespace davit::binding
