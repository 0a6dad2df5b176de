// Where the report goes. A reader finds the whole old file or the whole new one, and two processes
// that run at once never share a name.
#pragma once

#include <filesystem>
#include <string>

namespace davit::core {

class ReportFile {
public:
  // Throws Error if the file could not be written, so that a long run does not end in vain.
  // `inherited` says that the path is also the parent process's.
  ReportFile(std::string path, bool inherited);
  ReportFile(const ReportFile &) = delete;
  ~ReportFile() { drop_claim(); }

  // Throws Error.
  void write(const std::string &text) const;

  // A forked child calls this, or its copy of the descriptor would keep the name taken.
  void drop_claim();

private:
  bool claim();

  std::filesystem::path path_;
  bool is_stream_ = false; // a device or a pipe, which cannot be replaced
  int claim_ = -1;
};

} // namespace davit::core
