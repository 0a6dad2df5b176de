// With offload, Clang compiles each source twice: for the host, and for the device.
#pragma once

#include "compiler-plugin/driver/driver.hpp"

namespace davit::driver {

// Rewrites the arguments that would serve only the first pass: standard input, preprocessed files
// and precompiled headers. Unless `dry_run`, this reads standard input if that is a source, and
// throws std::system_error if it cannot.
Words fit_for_two_passes(const Words &arguments, bool dry_run);

} // namespace davit::driver
