// The flags that the driver adds to the user's.
#pragma once

#include "compiler-plugin/driver/request.hpp"

#include <filesystem>

namespace davit::driver {

// The command that carries out `request`, for a Davit installed in `prefix`. Throws
// std::runtime_error if the request cannot be met.
Words clang_command(Language language, const Request &request, const std::string &clang,
                    const std::filesystem::path &prefix);

} // namespace davit::driver
