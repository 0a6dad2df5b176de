// The JSON report, which docs/report.md describes.
#pragma once

#include "runtime/core/ledger.hpp"
#include "runtime/core/route.hpp"

namespace davit::core {

struct ReportInput {
  std::string requested; // as DAVIT_BACKEND
  const Route &selected;
  std::vector<std::shared_ptr<Backend>> backends; // all that are open
  Accounts accounts;
  std::string error; // what ends the process, if anything does
};

// Asks each back end for its part, so it may wait for a job that another thread is running.
std::string render_report(const ReportInput &input);

} // namespace davit::core
