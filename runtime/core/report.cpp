#include "runtime/core/report.hpp"

#include "runtime/core/text.hpp"

#include <nlohmann/json.hpp>

#include <cerrno>

namespace davit::core {
namespace {

using Json = nlohmann::ordered_json;

// Gives a back end's `report` somewhere to write.
class Writer : public davit_writer {
public:
  explicit Writer(Json &root)
      : davit_writer{sizeof(davit_writer),
                     [](auto *writer, auto *key) { self(writer).open(key, Json::object()); },
                     [](auto *writer, auto *key) { self(writer).open(key, Json::array()); },
                     [](auto *writer) { self(writer).close(); },
                     [](auto *writer, auto *key, uint64_t value) { self(writer).put(key, value); },
                     [](auto *writer, auto *key, double value) { self(writer).put(key, value); },
                     [](auto *writer, auto *key, const char *value) {
                       self(writer).put(key, value ? value : "");
                     }},
        path_{&root} {}

private:
  static Writer &self(davit_writer *writer) { return *static_cast<Writer *>(writer); }

  Json &put(const char *key, Json value) {
    Json &parent = *path_.back();
    if (parent.is_array())
      return parent.emplace_back(std::move(value));
    return parent[key ? key : ""] = std::move(value);
  }
  void open(const char *key, Json empty) { path_.push_back(&put(key, std::move(empty))); }
  void close() {
    if (path_.size() > 1)
      path_.pop_back();
  }

  std::vector<Json *> path_;
};

// Nests a counter by its dots. One whose place is taken goes under "counters", by its full name.
void put_counter(Json &object, const std::string &name, uint64_t value) {
  Json *place = &object;
  for (const auto &part : split(name, '.')) {
    if (!place->is_object() && !place->is_null())
      break;
    place = &(*place)[part];
  }
  (place->is_null() ? *place : object["counters"][name]) = value;
}

void put_tally(Json &object, const Tally &tally) {
  object["jobs"] = tally.jobs;
  object["fallbacks"] = tally.fallbacks;
  object["failures"] = tally.failures;
  object["cycles"] = tally.cycles;
  object["accesses"] = tally.accesses;
  object["misses"] = tally.misses;
  for (const auto &[name, value] : tally.counters)
    put_counter(object, name, value);
}

void put_placement(Json &object, const Placement &placement) {
  object["backend"] = placement.backend;
  object["status"] = davit_status_name(placement.status);
  if (!placement.reason.empty())
    object["reason"] = placement.reason;
}

Json render_kernel(const KernelRecord &kernel) {
  Json object;
  object["name"] = kernel.name;
  object["kind"] = kernel.is_region ? "region" : "function";
  if (!kernel.file.empty()) {
    object["file"] = kernel.file;
    object["line"] = kernel.line;
  }
  Json placements = Json::array();
  for (const Placement &placement : kernel.placements) {
    Json &entry = placements.emplace_back();
    put_placement(entry, placement);
    if (!placement.message.empty())
      entry["message"] = placement.message;
    entry["jobs"] = placement.jobs;
  }
  object["placements"] = std::move(placements);
  put_tally(object, kernel);
  return object;
}

Json render_config(const ReportInput &input) {
  Json config = Json::object();
  auto add = [&](const Backend &backend) {
    for (const auto &[key, setting] : backend.values())
      if (!config.contains(key))
        config[key] = std::visit([](const auto &value) { return Json(value); }, setting.value);
  };
  add(*input.selected.backend);
  for (const auto &backend : input.backends)
    add(*backend);
  return config;
}

Json render_backends(const ReportInput &input) {
  Json sections = Json::object();
  // A kernel that calls `exit` does so with its back end's locks held.
  if (inside == Inside::backend)
    return sections;
  for (const auto &backend : input.backends) {
    if (Hold hold(*backend); hold && backend->module().report) {
      Writer writer(sections[backend->name()] = Json::object());
      backend->module().report(backend->instance(), &writer);
    }
  }
  return sections;
}

} // namespace

std::string render_report(const ReportInput &input) {
  const Accounts &accounts = input.accounts;
  bool simulated = false;
  for (const auto &backend : input.backends)
    for (const davit_device_desc &device : backend->devices())
      simulated |=
          ((device.capabilities | backend->module().capabilities) & DAVIT_IS_SIMULATED) != 0;

  Json report;
  report["schema"] = 1;
  report["version"] = davit_version();
  report["program"] = program_invocation_name;
  report["requested"] = input.requested;
  report["backend"] = input.selected.backend->name();
  report["simulated"] = simulated;
  report["fallback"] = input.selected.may_fall_back ? "allow" : "never";
  if (!input.error.empty())
    report["error"] = input.error;
  report["config"] = render_config(input);

  Tally totals;
  Json kernels = Json::array();
  for (const KernelRecord &kernel : accounts.kernels) {
    totals.add(kernel);
    kernels.push_back(render_kernel(kernel));
  }
  put_tally(report["totals"], totals);
  report["kernels"] = std::move(kernels);
  report["backends"] = render_backends(input);

  Json jobs = Json::array();
  for (const JobRecord &job : accounts.jobs) {
    const KernelRecord &kernel = accounts.kernels[job.kernel];
    Json &entry = jobs.emplace_back();
    entry["kernel"] = kernel.name;
    put_placement(entry, kernel.placements[job.placement]);
    entry["cycles"] = job.cycles;
  }
  report["jobs"] = std::move(jobs);
  report["jobs_omitted"] = totals.jobs - accounts.jobs.size();
  // A file's name need not be UTF-8.
  return report.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

} // namespace davit::core
