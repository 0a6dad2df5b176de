#include "compiler-plugin/driver/system.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <fstream>
#include <system_error>
#include <utility>

namespace davit::driver {
namespace {

// Splits as Clang and GCC do: at white space, with quotes and backslashes.
Words split(std::istream &text) {
  Words words;
  std::string word;
  char quote = 0;
  for (char letter = 0; text.get(letter);) {
    if (letter == '\\' && text.get(letter))
      word += letter; // NOLINT(bugprone-branch-clone): an escaped letter is an ordinary one
    else if (letter == quote)
      quote = 0;
    else if (!quote && (letter == '"' || letter == '\''))
      quote = letter;
    else if (quote || !std::isspace(static_cast<unsigned char>(letter)))
      word += letter;
    else if (!word.empty())
      words.push_back(std::exchange(word, {}));
  }
  if (!word.empty())
    words.push_back(word);
  return words;
}

// A file that is missing or includes itself is left for Clang to complain about.
void expand(const std::string &word, Words &words, Words &open_files) {
  std::ifstream file;
  if (word.starts_with('@') && std::ranges::find(open_files, word) == open_files.end())
    file.open(word.substr(1));
  if (!file.is_open()) {
    words.push_back(word);
    return;
  }
  open_files.push_back(word);
  for (const auto &inner : split(file))
    expand(inner, words, open_files);
  open_files.pop_back();
}

std::vector<char *> argv_of(const Words &command) {
  std::vector<char *> argv;
  for (const auto &word : command)
    argv.push_back(const_cast<char *>(word.c_str()));
  argv.push_back(nullptr);
  return argv;
}

// Returns 0 if it cannot start.
pid_t start(const Words &command, const posix_spawn_file_actions_t *actions) {
  pid_t child = 0;
  const auto argv = argv_of(command);
  return posix_spawnp(&child, command[0].c_str(), actions, nullptr, argv.data(), environ) == 0
             ? child
             : 0;
}

int wait_for(pid_t child) {
  int status = 0;
  return child && waitpid(child, &status, 0) == child && WIFEXITED(status) ? WEXITSTATUS(status)
                                                                           : 1;
}

} // namespace

Words expand_response_file(const std::string &word) {
  Words words, open_files;
  expand(word, words, open_files);
  return words;
}

void become(const Words &command) {
  execvp(command[0].c_str(), argv_of(command).data());
  throw std::system_error(errno, std::generic_category(), "cannot run '" + command[0] + "'");
}

int status_of(const Words &command) { return wait_for(start(command, nullptr)); }

std::optional<std::string> output_of(const Words &command) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0)
    return std::nullopt;
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  const pid_t child = start(command, &actions);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  std::string output;
  std::array<char, 4096> block{};
  for (ssize_t bytes = 0; (bytes = read(ends[0], block.data(), block.size())) > 0;)
    output.append(block.data(), bytes);
  close(ends[0]);
  return wait_for(child) == 0 ? std::optional(output) : std::nullopt;
}

} // namespace davit::driver
