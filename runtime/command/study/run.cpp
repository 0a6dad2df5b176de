#include "runtime/command/study/advice.hpp"
#include "runtime/command/study/commands.hpp"
#include "runtime/command/study/formats.hpp"
#include "runtime/command/study/page.hpp"
#include "runtime/command/study/process.hpp"
#include "runtime/command/study/tables.hpp"
#include "runtime/command/study/text.hpp"
#include "runtime/core/error.hpp"

#include <filesystem>

namespace davit::command {
namespace {

// As with env and timeout, so that a script can tell our failure from the program's.
constexpr int own_failure = 125;

bool is_report(std::string_view content) {
  try {
    return read_report(content).processes > 0;
  } catch (const FormatError &) {
    return false;
  }
}

OutputFile report_file(const std::string &path) { return {path, "a report", is_report}; }

std::string with_process(std::string path, const std::string &process) {
  for (size_t mark = 0; (mark = path.find("%p")) != std::string::npos;)
    path.replace(mark, 2, process);
  return path;
}

// The files get the names that DAVIT_REPORT would have given them.
void save_reports(const ReportFolder &reports, const std::string &pattern, bool quietly) {
  bool is_first = true;
  for (const auto &[process, text] : reports.texts()) {
    std::filesystem::path path = with_process(pattern, process);
    if (!is_first && path == pattern && modified_at(path) && !pattern.starts_with("/dev/")) {
      path.replace_extension(process + path.extension().string());
      if (!quietly)
        core::warn(printable(fmt::format("process {}'s report is in {}.", process, path.string())));
    }
    report_file(path).write(text);
    is_first = false;
  }
}

void summarise(const RunRequest &request, const Ending &ending, const Report &report) {
  if (request.json) {
    const Point point{.status = ending.status, .fixed_addresses = can_fix_addresses()};
    std::fputs(summary_json(report, advise(report), &point).c_str(), stderr);
    return;
  }
  if (ending.status != 0)
    core::warn(fmt::format("the program {}.", ending.text()));
  if (ending.left_processes)
    core::warn("the program left processes running, and the figures leave their jobs out. Have it "
               "wait for them.");
  Sources sources;
  if (report.totals["jobs"] > 0)
    std::fputs(("davit: " + report_text(report, request.lines, sources)).c_str(), stderr);
  else if (ending.status == 0)
    core::warn(fmt::format("{}.", no_jobs_hint));
}

void observe(RunRequest &request, Ending &ending) {
  Subject &subject = request.subject;
  if (subject.backend.empty())
    subject.backend = "pmca";
  // The curve is wanted for the advice, unless the user has turned it off.
  if (subject.settings().contains("report.miss_curve") && !subject.sets("report.miss_curve"))
    subject.assign("report.miss_curve=true");

  if (!request.report.empty())
    report_file(with_process(request.report, "0"));
  std::optional<OutputFile> page;
  if (!request.html.empty())
    page = page_file(request.html);
  const ReportFolder reports;
  const Invocation invocation(subject.command, subject.variables(reports));
  if (!can_fix_addresses() && !request.json)
    core::warn(random_addresses_warning);

  ending = run_attached(invocation);

  const Report report = reports.sum();
  summarise(request, ending, report);
  if (!request.report.empty())
    save_reports(reports, request.report, request.json);
  if (Sources sources; page && report.processes > 0)
    page->write(render_page({{as_typed(subject.command), report}}, sources));
}

} // namespace

int run(RunRequest request) {
  Ending ending;
  try {
    observe(request, ending);
  } catch (const StatusError &) {
    throw;
  } catch (const std::exception &error) {
    throw StatusError(ending.status != 0 ? ending.status : own_failure, error.what());
  }
  if (ending.signal != 0)
    throw Signalled{ending.signal};
  return ending.status;
}

} // namespace davit::command
