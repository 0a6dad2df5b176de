// Values for DAVIT_SET that turn the pmca back end's optimisations on and off.
#pragma once

#include "tests/support/process.hpp"

namespace davit::test {

// Those of `items` that this build has a key for.
inline std::string known_settings(const std::vector<std::string> &items) {
  static const Report listing(run({built("bin/davit"), "config", "pmca", "--json"}).out);
  std::string set;
  for (const std::string &item : items)
    if (listing.has("/pmca/" + item.substr(0, item.find('='))))
      set += (set.empty() ? "" : ",") + item;
  return set;
}

// Every one that the paper's hardware allows.
inline std::string optimisations(bool on) {
  std::vector<std::string> items{on ? "miss.handler=self" : "miss.handler=thread"};
  for (const std::string key :
       {"miss.cache_tables", "miss.shared_tables", "miss.merge", "dma.overlap", "prefetch.launch",
        "prefetch.compiler", "guard.per_page", "guard.covered"})
    items.push_back(key + (on ? "=true" : "=false"));
  return known_settings(items);
}

inline std::string optimisations_with_other_hardware() {
  return optimisations(true) + "," +
         known_settings({"miss.parallel=true", "rab.replacement=lru", "rab.merge_slices=true",
                         "vm.contiguity=4", "vm.huge_pages=0.5", "rab.l2=true"});
}

// Nobody waits for such a DMA, so its misses need a handler with a PE of its own.
inline std::string stalling_dma() {
  return known_settings({"dma.stall=true", "miss.handler=thread"});
}

inline Options on_pmca(const std::string &set, const std::string &profile = {}) {
  return {.environment = {{"DAVIT_BACKEND", "pmca"},
                          {"DAVIT_FALLBACK", "never"},
                          {"DAVIT_CONFIG", profile},
                          {"DAVIT_SET", set}},
          .seconds = 600,
          .report = true,
          .fixed_addresses = true};
}

} // namespace davit::test
