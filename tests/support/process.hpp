// Runs programs from tests and benchmarks. Link davit-test-support. Any thread may call these
// functions; they block, and throw std::runtime_error when the test itself cannot be set up.
#pragma once

#include <cstdint>
#include <iosfwd>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace davit::test {

// The JSON report of a run, or any other JSON text. Values are named by JSON pointer, as in
// "/totals/cycles". Reading one that is missing or of another type throws.
class Report {
public:
  explicit Report(const std::string &json);

  [[nodiscard]] bool has(const std::string &pointer) const;
  [[nodiscard]] std::uint64_t integer(const std::string &pointer) const;
  [[nodiscard]] double real(const std::string &pointer) const;
  [[nodiscard]] bool boolean(const std::string &pointer) const;
  [[nodiscard]] std::string text(const std::string &pointer) const;
  // The number of elements of an array, or of members of an object.
  [[nodiscard]] std::size_t size(const std::string &pointer) const;
  [[nodiscard]] std::vector<std::string> keys(const std::string &pointer) const;
  [[nodiscard]] std::string dump(const std::string &pointer = "") const;

private:
  struct Document;
  std::shared_ptr<const Document> document_;
};

struct Options {
  // Added to the test's own environment, from which all DAVIT_* and OMP_* variables are dropped.
  std::map<std::string, std::string> environment;
  std::string input;              // its standard input
  std::string directory;          // its working folder; the test's own when empty
  int seconds = 120;              // then the program and its children are killed
  bool report = false;            // sets DAVIT_REPORT, and keeps the file's text in the result
  bool fixed_addresses = false;   // turns address randomisation off, where the system allows it
  bool empty_environment = false; // passes only `environment`
};

struct Result {
  int status = 0; // the exit status; 128 + the signal if one ended it; 127 if it could not start
  int signal = 0;
  bool timed_out = false;
  std::string out, err;
  std::string report_text;      // empty if none was asked for or written
  double cpu_seconds = 0;       // user and system, with the children that it waited for
  std::uint64_t peak_bytes = 0; // resident

  [[nodiscard]] bool ok() const { return status == 0; }
  [[nodiscard]] Report report() const { return Report(report_text); }
};

// Prints the status and both outputs, for INFO(result).
std::ostream &operator<<(std::ostream &stream, const Result &result);

// Runs `command`, whose first word is a path or is looked up in PATH, and waits for it.
Result run(const std::vector<std::string> &command, const Options &options = {});

// Whether Options::fixed_addresses has an effect; some containers forbid it.
bool can_fix_addresses();

// The path of something in the build folder, as in built("bin/davit-cc").
std::string built(const std::string &relative);

std::string read_file(const std::string &path);

// A new, empty folder that is removed with all that is in it when this is destroyed.
class Scratch {
public:
  Scratch();
  ~Scratch();
  Scratch(const Scratch &) = delete;
  Scratch &operator=(const Scratch &) = delete;

  [[nodiscard]] const std::string &path() const { return path_; }
  std::string operator/(const std::string &name) const { return path_ + "/" + name; }
  // Writes a file, making the folders in its name, and returns its path.
  std::string write(const std::string &name, const std::string &content) const;

private:
  std::string path_;
};

} // namespace davit::test
