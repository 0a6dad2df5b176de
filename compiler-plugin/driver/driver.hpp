// davit-cc and davit-c++: Clang, with OpenMP offload, the plugin and Davit's libraries added.
#pragma once

#include <string>
#include <vector>

namespace davit::driver {

using Words = std::vector<std::string>;

enum class Language { c, cxx };

// Replaces the process with Clang. Returns an exit status only after a dry run, or after it has
// printed an error.
int drive(Language language, const Words &arguments);

} // namespace davit::driver
