// Input files of any size. Each function writes one into `scratch`, and returns its path.
#pragma once

#include "tests/support/process.hpp"

namespace davit::scaling {

// A PGM picture of blobs, which is equally busy at every size. Each seed gives another.
std::string picture(const test::Scratch &scratch, const std::string &name, size_t width,
                    size_t height, unsigned seed);

std::string zeros(const test::Scratch &scratch, size_t bytes);

} // namespace davit::scaling
