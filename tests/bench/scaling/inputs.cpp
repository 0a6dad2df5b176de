#include "tests/bench/scaling/inputs.hpp"

#include <fmt/core.h>

#include <filesystem>
#include <fstream>
#include <random>

namespace davit::scaling {

std::string picture(const test::Scratch &scratch, const std::string &name, size_t width,
                    size_t height, unsigned seed) {
  constexpr size_t cell = 8; // pixels between random values, which are interpolated
  const size_t pitch = width / cell + 2;
  std::mt19937 random(seed);
  std::vector<uint8_t> grid(pitch * (height / cell + 2));
  for (uint8_t &value : grid)
    value = random();
  std::string file = fmt::format("P5 {} {} 255\n", width, height);
  for (size_t y = 0; y < height; ++y)
    for (size_t x = 0; x < width; ++x) {
      const auto across = [&](size_t row) {
        const uint8_t *left = &grid[row * pitch + x / cell];
        return left[0] * (cell - x % cell) + left[1] * (x % cell);
      };
      const size_t sum = across(y / cell) * (cell - y % cell) + across(y / cell + 1) * (y % cell);
      file += static_cast<char>(sum / (cell * cell));
    }
  return scratch.write(name, file);
}

std::string zeros(const test::Scratch &scratch, size_t bytes) {
  // A child's peak memory is at least its parent's at the fork, so these are never in memory here.
  std::string path = scratch.write("zeros", "");
  std::filesystem::resize_file(path, bytes);
  // The first to read the file pays for its pages in the kernel's cache.
  std::ifstream(path, std::ios::binary).ignore(static_cast<std::streamsize>(bytes));
  return path;
}

} // namespace davit::scaling
