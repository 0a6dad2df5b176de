// What PEs do about a miss, under each kind of handler.
#pragma once

namespace davit::firmware {

// The miss-handling thread: sleeps until the RAB's interrupt, and handles what has queued up.
[[noreturn]] void run_miss_handler();

// For firmware whose access has just missed. Returns when another try is worthwhile, or false if
// the page is absent or forbids the access.
bool await_mapping(const void *byte, bool write);

} // namespace davit::firmware
