// The VMM library (Vogel et al., section 6.3): firmware that keeps the RAB filled from the host's
// page table. Any PE may call it; the event unit's VMM mutex lets one walk at a time, because the
// configuration filter remembers only one lookup.
#pragma once

#include <stdint.h>

namespace davit::firmware::vmm {

constexpr unsigned page_shift = 12;
constexpr uintptr_t page_bytes = uintptr_t{1} << page_shift;

// Handles every miss in the FIFO, and wakes each PE with event::mapped or event::refused.
void handle_misses();

// For a PE that has just missed, where every PE handles its own misses. Otherwise as `map`.
bool handle_own_miss(uintptr_t address, bool write);

// Gives the page a slice. False if the page is absent or forbids the access.
bool map(uintptr_t address, bool write);

// Takes the page's slice away, if it has one. Waits while DMA has it pinned.
void unmap(uintptr_t address);

} // namespace davit::firmware::vmm
