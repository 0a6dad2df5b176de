// Finds the Clang that the plugin was built for. Failures are std::runtime_error.
#pragma once

#include "compiler-plugin/driver/driver.hpp"

namespace davit::driver {

// `chosen` if it is not empty, else DAVIT_CLANG, else the one that built the plugin, else the one
// of that version in PATH. Throws if its version is not the plugin's.
std::string find_clang(const std::string &chosen);

} // namespace davit::driver
