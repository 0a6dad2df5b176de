// What a command line asks for.
#pragma once

#include "compiler-plugin/driver/driver.hpp"

#include <string_view>

namespace davit::driver {

struct Request {
  Words arguments; // for Clang: the user's, less the --davit-* flags

  // From the --davit-* flags.
  bool twins = true, guards = true, rpath = true;
  bool dry_run = false, help = false;
  std::string clang, prefix;
  Words launcher;

  // From Clang's flags.
  std::string target, sysroot;
  std::string linker, linker_path; // the path overrides the name
  bool openmp = true;
  bool names_offload_targets = false;
  bool links = false;       // it makes a program or a shared library
  bool writes_text = false; // it only preprocesses, or makes assembly
  bool default_libraries = true;
  bool links_statically = false;
  bool saves_temporaries = false;
};

// Whether the next word is this flag's value, and so neither a flag nor an input.
bool takes_next_word(std::string_view flag);

extern const char *const help_text;

// Reads response files too. Throws std::runtime_error for a --davit-* flag that it does not know.
Request parse_request(const Words &arguments);

} // namespace davit::driver
