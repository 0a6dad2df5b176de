#include "backends/pmca/hardware/rab_config.hpp"

#include <fmt/format.h>
#include <stdexcept>
#include <string_view>

namespace davit::pmca {
namespace {

constexpr auto integer = DAVIT_SETTING_INTEGER;
constexpr auto boolean = DAVIT_SETTING_BOOLEAN;
constexpr auto choice = DAVIT_SETTING_CHOICE;

// clang-format off
constexpr davit_setting table[] = {
  {"rab.slices", integer, "32", 3, max_slices, nullptr, "", "Entries of the RAB (Vogel, section 7.1). A walk on the PMCA keeps one for each table level, and data needs one more."},
  {"rab.ideal", boolean, "false", 0, 0, nullptr, "", "The RAB never misses, and every PE works: the baseline."},
  {"rab.fifo", integer, "16", 1, 4096, nullptr, "", "Misses that the RAB's FIFO holds (PULP has 8 to 64)."},
  {"rab.coherent", boolean, "false", 0, 0, nullptr, "", "Data goes through the coherent port and the host's cache, as page tables always do."},
  {"rab.register_latency", integer, "9", 0, 10000, nullptr, "cycles", "Added to an access to the RAB's registers (set from Vogel, section 7.3)."},
  {"miss.handler", choice, "self", 0, 0, "host,thread,self", "", "Who handles a miss: the host's driver, a thread on a PE of its own, or the PE that missed."},
  {"miss.cache_tables", boolean, "true", 0, 0, nullptr, "", "A walk starts at the deepest table that is still mapped (Vogel, section 6.3.2)."},
  {"vm.format", choice, "armv8", 0, 0, "armv8,armv7,sv39,sv48", "", "The format of the host's page tables."},
  {"sim.seed", integer, "1", 0, 1e15, nullptr, "", "Scatters the simulated frames."},
  {"host.coherent_latency", integer, "62", 1, 100000, nullptr, "cycles", "From a PE through the coherent port to a line in the host's cache (set from Vogel, section 7.3)."},
  {"host.cache", DAVIT_SETTING_BYTES, "512KiB", 4096, 1 << 28, nullptr, "bytes", "The host's L2 cache, 8 ways of 32-byte lines (Vogel, section 7.1)."},
  {"host.interrupt", integer, "810", 0, 1e9, nullptr, "cycles", "The host takes the RAB's interrupt (Vogel, section 5: 15% of 5400)."},
  {"host.schedule", integer, "1890", 0, 1e9, nullptr, "cycles", "It schedules the handler's thread (35%)."},
  {"host.read_fifo", integer, "216", 0, 1e9, nullptr, "cycles", "It reads a miss (4%)."},
  {"host.walk", integer, "1620", 0, 1e9, nullptr, "cycles", "It translates and pins the page (30%)."},
  {"host.configure", integer, "648", 0, 1e9, nullptr, "cycles", "It sets up a slice (12%)."},
  {"host.wake", integer, "216", 0, 1e9, nullptr, "cycles", "It wakes the PE (4%)."},
  {"host.copy_bandwidth", DAVIT_SETTING_REAL, "2", 0.001, 4096, nullptr, "bytes/cycle", "What the host copies for OpenMP's map clauses (estimate: 1 GB/s)."},
};
// clang-format on

} // namespace

std::span<const davit_setting> RabConfig::settings() { return table; }

RabConfig RabConfig::read(const davit_core &core) {
  const auto number = [&](const char *key) { return uint64_t(core.integer(&core, key)); };
  const std::string_view handler = core.text(&core, "miss.handler");
  const std::string_view format = core.text(&core, "vm.format");
  const bool ideal = number("rab.ideal") != 0;
  const RabConfig config{
      .slices = unsigned(number("rab.slices")),
      .fifo_depth = unsigned(number("rab.fifo")),
      .ideal = ideal,
      .coherent_data = number("rab.coherent") != 0,
      .cache_tables = number("miss.cache_tables") != 0,
      .register_latency = Cycles(number("rab.register_latency")),
      .handler = ideal                 ? Handler::none
                 : handler == "host"   ? Handler::host
                 : handler == "thread" ? Handler::thread
                                       : Handler::self,
      .format = format == "armv7"  ? soc::PageFormatId::armv7
                : format == "sv39" ? soc::PageFormatId::sv39
                : format == "sv48" ? soc::PageFormatId::sv48
                                   : soc::PageFormatId::armv8,
      .seed = number("sim.seed"),
      .coherent_latency = Cycles(number("host.coherent_latency")),
      .cache_bytes = number("host.cache"),
      .cache_ways = 8,
      .cache_line_bytes = 32,
      .host = {Cycles(number("host.interrupt")), Cycles(number("host.schedule")),
               Cycles(number("host.read_fifo")), Cycles(number("host.walk")),
               Cycles(number("host.configure")), Cycles(number("host.wake"))},
      .copy_bytes_per_cycle = core.real(&core, "host.copy_bandwidth"),
  };

  const unsigned fewest = soc::page_format(config.format).levels + 1;
  if (config.slices < fewest)
    throw std::invalid_argument(
        fmt::format("rab.slices={} is too few: vm.format={} needs one for each table level and one "
                    "for data; choose from {} to {}",
                    config.slices, format, fewest, max_slices));
  if (config.handler == Handler::thread && number("pmca.pes") < 2)
    throw std::invalid_argument("miss.handler=thread needs a PE of its own; set pmca.pes to 2 or "
                                "more, or choose miss.handler=self or host");
  return config;
}

} // namespace davit::pmca
