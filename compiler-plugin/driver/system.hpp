// Other programs, and their command lines.
#pragma once

#include "compiler-plugin/driver/driver.hpp"

#include <optional>

namespace davit::driver {

// The words of the response file that `word` names, or else `word` itself.
Words expand_response_file(const std::string &word);

// Replaces this process with `command`, or throws std::system_error.
[[noreturn]] void become(const Words &command);

// Runs `command` to its end. Returns its exit status, which is 1 if a signal ended it or it could
// not start.
int status_of(const Words &command);

// Runs `command` to its end, and drops its diagnostics. Returns what it printed if it succeeded.
std::optional<std::string> output_of(const Words &command);

} // namespace davit::driver
