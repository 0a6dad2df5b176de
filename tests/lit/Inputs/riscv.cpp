// Runs a flat RISC-V image on one PE, behind a RAB of one page. A load that misses returns poison,
// and a store that misses is lost. Usage: run-riscv 32|64 ideal|missing IMAGE
#include <unicorn/unicorn.h>

#include <algorithm>
#include <array>
#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <iterator>
#include <string_view>
#include <utility>
#include <vector>

namespace {

constexpr uint64_t page = 4096;
constexpr uint64_t l2 = 0x1C000000, l2_bytes = 1 << 20;
constexpr uint64_t shared = 0x40000000, shared_bytes = 4 << 20;
constexpr uint64_t forbidden = shared + shared_bytes - page;
constexpr uint64_t registers = 0x10200000, register_bytes = 0x10000;
constexpr uint64_t instruction_limit = 50'000'000;

// Offsets from `registers`. The last four are how kernels.c reports.
enum Register : uint64_t {
  fault_detail = 0x20,
  fault = 0x28,
  tryx = 0xBFC,
  event_mask = 0x4000,
  event_wait = 0x4008,
  begin_kernel = 0x8000,
  end_kernel = 0x8008,
  result = 0x8010,
  finish = 0x8018
};
enum Event : uint64_t { mapped = 1, refused = 2 };

struct Pe {
  bool ideal = false;
  std::vector<char> image;
  std::vector<char> memory = std::vector<char>(shared_bytes + sizeof(uint64_t));
  uint64_t mapped_page = 0, missed_page = 0, mask = 0, detail = 0;
  bool error = false;
  uint64_t instructions = 0, total = 0, misses = 0;
  // What the running instruction's miss has overwritten.
  char *damaged = nullptr;
  std::array<char, sizeof(uint64_t)> saved{};
} pe;

[[noreturn]] void fail(const char *why) {
  std::printf("stopped: %s\n", why);
  std::exit(EXIT_FAILURE);
}

void check(uc_err status) {
  if (status != UC_ERR_OK)
    fail(uc_strerror(status));
}

void on_instruction(uc_engine *, uint64_t, uint32_t, void *) {
  if (pe.damaged)
    std::ranges::copy(pe.saved, std::exchange(pe.damaged, nullptr));
  ++pe.instructions;
  if (++pe.total > instruction_limit)
    fail("too many instructions");
}

void on_access(uc_engine *, uc_mem_type, uint64_t address, int bytes, int64_t, void *) {
  if (pe.damaged) // an atomic operation comes here twice
    return;
  if (address % bytes != 0)
    fail("a misaligned access");
  pe.error = !pe.ideal && address / page != pe.mapped_page;
  if (!pe.error)
    return;
  ++pe.misses;
  pe.missed_page = address / page;
  pe.damaged = &pe.memory[address - shared];
  std::memcpy(pe.saved.data(), pe.damaged, pe.saved.size());
  std::memset(pe.damaged, 0xA5, bytes);
}

uint64_t read_register(uc_engine *, uint64_t offset, unsigned, void *) {
  switch (offset) {
  case tryx:
    return std::exchange(pe.error, false);
  case event_mask:
    return pe.mask;
  case event_wait:
    if (pe.mask != (mapped | refused) || pe.missed_page == 0)
      fail("a sleep that nothing will end");
    if (pe.missed_page == forbidden / page)
      return refused;
    pe.mapped_page = std::exchange(pe.missed_page, 0);
    return mapped;
  default: // Unicorn reads the upper half of a 64-bit register apart
    return 0;
  }
}

void write_register(uc_engine *, uint64_t offset, unsigned, uint64_t value, void *) {
  switch (offset) {
  case event_mask:
    pe.mask = value;
    break;
  case fault_detail:
    pe.detail = value;
    break;
  case fault:
    std::printf("fault %" PRIu64 " at %#" PRIx64 "\n", value, pe.detail);
    std::exit(EXIT_SUCCESS);
  case begin_kernel:
    pe.instructions = pe.misses = 0;
    break;
  case end_kernel:
    std::printf("%s: misses=%" PRIu64 " instructions=%" PRIu64 "\n", &pe.image.at(value - l2),
                pe.misses, pe.instructions);
    break;
  case result:
    std::printf("result %" PRIu64 "\n", value);
    break;
  case finish:
    std::exit(EXIT_SUCCESS);
  default:
    break;
  }
}

} // namespace

int main(int count, char **arguments) {
  if (count != 4)
    fail("usage: run-riscv 32|64 ideal|missing IMAGE");
  const bool wide = std::string_view(arguments[1]) == "64";
  pe.ideal = std::string_view(arguments[2]) == "ideal";
  std::ifstream file(arguments[3], std::ios::binary);
  pe.image.assign(std::istreambuf_iterator<char>(file), {});
  pe.image.resize(l2_bytes);

  uc_engine *engine = nullptr;
  uc_hook hook = 0;
  check(uc_open(UC_ARCH_RISCV, wide ? UC_MODE_RISCV64 : UC_MODE_RISCV32, &engine));
  check(uc_mem_map_ptr(engine, l2, l2_bytes, UC_PROT_ALL, pe.image.data()));
  check(
      uc_mem_map_ptr(engine, shared, shared_bytes, UC_PROT_READ | UC_PROT_WRITE, pe.memory.data()));
  check(uc_mmio_map(engine, registers, register_bytes, read_register, nullptr, write_register,
                    nullptr));
  check(uc_hook_add(engine, &hook, UC_HOOK_CODE, reinterpret_cast<void *>(on_instruction), nullptr,
                    1, 0));
  check(uc_hook_add(engine, &hook, UC_HOOK_MEM_READ | UC_HOOK_MEM_WRITE,
                    reinterpret_cast<void *>(on_access), nullptr, shared,
                    shared + shared_bytes - 1));
  const uint64_t stack = l2 + l2_bytes;
  const uint64_t floating_point_on = 0x6000;
  check(uc_reg_write(engine, UC_RISCV_REG_SP, &stack));
  check(uc_reg_write(engine, UC_RISCV_REG_MSTATUS, &floating_point_on));
  check(uc_emu_start(engine, l2, 0, 0, 0));
  fail("the program returned");
}
