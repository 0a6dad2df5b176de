// Notices when a kernel may have written to the host's side of mapped data, where the copy would
// never see it. Another thread may write there too, and the two cannot be told apart. So a change
// is only in doubt at first, and earns a warning once the program relies on a copy that lacks it.
//
// Any thread may call these.
#pragma once

#include "runtime/openmp/mapping.hpp"
#include "runtime/openmp/shared_buffers.hpp"

#include <map>
#include <set>
#include <vector>

namespace davit::openmp {

struct Span {
  uintptr_t begin, end;
  auto operator<=>(const Span &) const = default;
};

// Lasts for one launch. A mapping must be pinned during a call that is given it.
class HostWatch {
public:
  HostWatch();
  ~HostWatch();
  HostWatch(const HostWatch &) = delete;
  HostWatch &operator=(const HostWatch &) = delete;

  void remember(const Mapping &mapping);

  // Both leave out what libomptarget has copied either way since the watch began.
  [[nodiscard]] bool has_changed(const Mapping &mapping) const;
  // `was_used` says that the kernel had the copy too, so that its results are in doubt as well.
  void doubt_changes(const Mapping &mapping, int device, const char *kernel, bool was_used) const;

private:
  [[nodiscard]] std::vector<Span> differences(const Mapping &mapping) const;

  std::map<const char *, std::vector<char>> before_;
  std::set<Span> copied_; // other threads add to it
};

// Call this both before and after libomptarget copies, in either direction: a watch may begin and
// end in between.
void note_copy(const void *host, const void *copy, size_t bytes);

// Call each before the event.
void check_copy_back(const void *copy, size_t bytes);
void check_launch(const KernelArguments &arguments, int device);
void check_release(const void *buffer);
// libomptarget has started afresh.
void forget_host_writes();

} // namespace davit::openmp
