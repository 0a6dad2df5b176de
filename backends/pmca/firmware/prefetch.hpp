// Mapping pages before they are needed. Nothing here faults, whatever the address.
#pragma once

namespace davit::firmware {

// Queues a miss for the handler. Under Handler::self nobody else would take it, so the caller maps
// the page at once.
void prefetch_page(const char *byte);

// These map ahead in the buffers that the host named at launch, if it named any.
void prefetch_buffers();
void prefetch_ahead_of_burst(const char *byte);

} // namespace davit::firmware
