// The functions through which twins and firmware enter the simulator.
#include "backends/pmca/firmware/io.hpp"
#include "backends/pmca/hardware/budget.hpp"
#include "backends/soc/physical_memory.hpp"

namespace davit::pmca {

struct Hooks {
  // Runs `work` with the PE's clock up to date. No exception may reach the kernel's own handlers.
  template <typename Work>
  static void enter(int64_t &budget, const davit_site *site, Work work) noexcept {
    Machine &machine = *Machine::running;
    Pe &pe = machine.take_over(budget);
    try {
      work(machine, pe);
      budget = machine.hand_back(pe);
      return;
    } catch (const std::exception &error) {
      machine.fault_ = machine.describe(pe, site, error.what());
    }
    machine.scheduler_.stop();
  }

  static davit_access access(const void *address, uint64_t bytes, const davit_site *site,
                             int64_t budget) {
    void *memory = nullptr;
    enter(budget, site, [&](Machine &machine, Pe &pe) {
      memory = machine.access(pe, soc::host_address(address), bytes, site);
    });
    return {memory, budget};
  }

  static int64_t yield(int64_t budget, const davit_site *site) {
    enter(budget, site, [&](Machine &machine, Pe &pe) {
      machine.catch_up();
      if (pe.clock > machine.config_.max_cycles)
        machine.fail_overrun(pe, site);
    });
    return budget;
  }

  static void *call(Machine &machine, const Program::Target &target) {
    if (!target.native) [[likely]]
      return target.code;
    ++*target.calls;
    ++machine.job_.native_calls;
    davit_rt_machine.budget -= budget_units(Cycles(machine.config_.op_cycles[DAVIT_OP_NATIVE]));
    if (target.changes_mappings) {
      machine.dma_.drain();
      machine.hits_.clear(); // so the next access asks the simulator, which then looks
      machine.job_.mappings_changed = true;
    }
    return target.code;
  }

  static void *resolve(davit_callee *callee) {
    return call(*Machine::running, Machine::running->program_.resolve(*callee));
  }
  static void *resolve_pointer(void *native) {
    return call(*Machine::running, Machine::running->program_.resolve(native));
  }
  static void *thread_local_address(void *native) {
    Machine &machine = *Machine::running;
    return machine.thread_locals_.address_for(machine.job_.pe->number, native);
  }

  // The plugin charges a load or store for each call of read, write, read_table and touch.
  static uintptr_t read(uint32_t address) {
    // These need no clock, and firmware reads them all the time.
    Pe &reader = *Machine::running->job_.pe;
    switch (address) {
    case reg::tryx:
      return std::exchange(reader.registers.tryx, 0);
    case reg::pe_number:
      return reader.number;
    case reg::context:
      return reader.registers.context;
    case reg::platform:
      return soc::host_address(Machine::running->local_.l1(reader.cluster)).value;
    case reg::dma_ticket:
      return reader.registers.dma_ticket;
    default:
      break;
    }

    uintptr_t value = 0;
    enter(davit_rt_machine.budget, nullptr,
          [&](Machine &machine, Pe &pe) { value = machine.read_register(pe, address); });
    return value;
  }
  static void write(uint32_t address, uintptr_t value) {
    enter(davit_rt_machine.budget, nullptr,
          [&](Machine &machine, Pe &pe) { machine.write_register(pe, address, value); });
  }
  static uint64_t read_table(uintptr_t address, unsigned bytes) {
    uint64_t entry = 0;
    enter(davit_rt_machine.budget, nullptr, [&](Machine &machine, Pe &pe) {
      entry = machine.translator_.read_table(pe, address, bytes);
    });
    return entry;
  }
  static void touch(const void *memory, bool write) {
    enter(davit_rt_machine.budget, nullptr,
          [&](Machine &machine, Pe &pe) { machine.touch(pe, soc::host_address(memory), write); });
  }
  static uintptr_t bus_address(const void *memory) {
    uintptr_t address = 0;
    enter(davit_rt_machine.budget, nullptr, [&](Machine &machine, Pe &) {
      if (machine.job_.mappings_changed)
        machine.apply_invalidations();
      if (!machine.local_.holds(soc::host_address(memory)))
        address = machine.translator_.bus_address(soc::host_address(memory));
    });
    return address;
  }
};

void install_hooks() {
  davit_rt_machine.access = Hooks::access;
  davit_rt_machine.yield = Hooks::yield;
  davit_rt_machine.resolve = Hooks::resolve;
  davit_rt_machine.resolve_pointer = Hooks::resolve_pointer;
  davit_rt_machine.thread_local_address = Hooks::thread_local_address;
}

} // namespace davit::pmca

using davit::pmca::Hooks;

uintptr_t davit_sim_read(uintptr_t address) noexcept { return Hooks::read(address); }
void davit_sim_write(uintptr_t address, uintptr_t value) noexcept { Hooks::write(address, value); }
uint64_t davit_sim_read_table(uintptr_t address, unsigned bytes) noexcept {
  return Hooks::read_table(address, bytes);
}
void davit_sim_touch(const void *memory, bool write) noexcept { Hooks::touch(memory, write); }
uintptr_t davit_sim_bus_address(const void *memory) noexcept { return Hooks::bus_address(memory); }
