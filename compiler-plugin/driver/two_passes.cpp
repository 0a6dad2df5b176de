#include "compiler-plugin/driver/two_passes.hpp"

#include "compiler-plugin/driver/request.hpp"
#include "compiler-plugin/driver/system.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <system_error>

namespace davit::driver {
namespace {

// The path of a copy that Clang inherits, and that goes when Clang ends.
std::string copy_of_standard_input() {
  const int copy = memfd_create("stdin", 0);
  std::array<char, 4096> block{};
  ssize_t bytes = -1;
  while (copy >= 0 && (bytes = read(STDIN_FILENO, block.data(), block.size())) > 0 &&
         write(copy, block.data(), bytes) == bytes) {
  }
  if (bytes != 0)
    throw std::system_error(errno, std::generic_category(), "cannot copy standard input");
  return "/proc/self/fd/" + std::to_string(copy);
}

// Clang takes preprocessed text for a bundle of both passes' own, and gives the device nothing.
std::string as_source(const std::string &language) {
  return language == "cpp-output" ? "c" : language == "c++-cpp-output" ? "c++" : language;
}

} // namespace

Words fit_for_two_passes(const Words &arguments, bool dry_run) {
  Words given, words;
  for (const auto &argument : arguments)
    for (auto &word : expand_response_file(argument))
      given.push_back(std::move(word));

  std::string language = "none";
  bool forced = false; // an -x of ours is in force
  for (size_t at = 0; at < given.size(); ++at) {
    const std::string &word = given[at];
    if (word == "-Xclang" && at + 3 < given.size() && given[at + 1] == "-include-pch")
      at += 3; // CMake names the header itself as well
    else if (takes_next_word(word) && at + 1 < given.size()) {
      const std::string &value = given[++at];
      if (word == "-include") // past the driver, which would look for a precompiled one
        words.insert(words.end(), {"-Xpreprocessor", word, "-Xpreprocessor", value});
      else
        words.insert(words.end(), {word, word == "-x" ? language = as_source(value) : value});
    } else if (word.starts_with("-x"))
      words.push_back("-x" + (language = as_source(word.substr(2))));
    else if (word == "-" && language != "none" && !dry_run)
      words.insert(words.end(), {"-iquote.", copy_of_standard_input()});
    else if (language == "none" && !word.starts_with('-')) {
      const std::string wanted = word.ends_with(".i")    ? "c"
                                 : word.ends_with(".ii") ? "c++"
                                                         : "none";
      if (wanted != "none" || forced)
        words.push_back("-x" + wanted);
      forced = wanted != "none";
      words.push_back(word);
    } else
      words.push_back(word);
  }
  return words == given ? arguments : words;
}

} // namespace davit::driver
