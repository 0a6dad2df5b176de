#include "compiler-plugin/driver/clang.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <system_error>

namespace davit::driver {
namespace {

constexpr const char *remedy =
    "Install clang-" DAVIT_LLVM_VERSION
    ", or name a Clang of that version with --davit-clang= or DAVIT_CLANG";

std::vector<char *> argv_of(const Words &command) {
  std::vector<char *> argv;
  for (const auto &word : command)
    argv.push_back(const_cast<char *>(word.c_str()));
  argv.push_back(nullptr);
  return argv;
}

std::runtime_error cannot_run(const std::string &program, int error) {
  return std::runtime_error("cannot run '" + program +
                            "': " + std::generic_category().message(error) + ". " + remedy);
}

std::string version_of(const std::string &clang) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0)
    throw cannot_run(clang, errno);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  const Words command{clang, "-dumpversion"};
  pid_t child = 0;
  const int error =
      posix_spawnp(&child, clang.c_str(), &actions, nullptr, argv_of(command).data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  std::string version;
  for (char letter = 0; read(ends[0], &letter, 1) == 1 && letter != '\n';)
    version += letter;
  close(ends[0]);
  if (error)
    throw cannot_run(clang, error);
  waitpid(child, nullptr, 0);
  return version;
}

} // namespace

std::string find_clang(const std::string &chosen) {
  std::string clang = chosen;
  if (const char *named = std::getenv("DAVIT_CLANG"); clang.empty() && named)
    clang = named;
  if (clang.empty()) {
    // Its folder of built-in headers tells its version, which saves starting it twice.
    if (access(DAVIT_LLVM_ROOT "/bin/clang", X_OK) == 0 &&
        access(DAVIT_LLVM_ROOT "/lib/clang/" DAVIT_LLVM_VERSION, F_OK) == 0)
      return DAVIT_LLVM_ROOT "/bin/clang";
    clang = "clang-" DAVIT_LLVM_VERSION;
  }
  const std::string version = version_of(clang);
  if (!version.starts_with(DAVIT_LLVM_VERSION "."))
    throw std::runtime_error(
        "'" + clang + "' has version '" + version +
        "', but Davit's plugin loads only into Clang " DAVIT_LLVM_VERSION ". " + remedy);
  return clang;
}

void become(const Words &command) {
  execvp(command[0].c_str(), argv_of(command).data());
  throw cannot_run(command[0], errno);
}

} // namespace davit::driver
