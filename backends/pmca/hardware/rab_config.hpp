// The settings of the RAB and of miss handling.
#pragma once

#include "backends/pmca/registers.hpp"
#include "backends/soc/page_format.hpp"
#include "backends/soc/units.hpp"

#include <davit/backend.h>
#include <span>

namespace davit::pmca {

using soc::Cycles;

// The six phases of a miss that the host handles (Vogel et al., section 5).
struct HostPhases {
  Cycles interrupt, schedule, read_fifo, walk, configure, wake;
};

struct RabConfig {
  unsigned slices, fifo_depth;
  bool ideal, coherent_data, cache_tables;
  Cycles register_latency;
  Handler handler;
  soc::PageFormatId format;
  uint64_t seed;
  Cycles coherent_latency;
  uint64_t cache_bytes;
  unsigned cache_ways, cache_line_bytes;
  HostPhases host;
  double copy_bytes_per_cycle;

  static std::span<const davit_setting> settings();
  // Throws std::invalid_argument for values that do not go together.
  static RabConfig read(const davit_core &core);
};

} // namespace davit::pmca
