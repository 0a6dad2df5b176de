// davit doctor: whether this machine can build programs and drive devices. It changes nothing.
#include "runtime/command/command.hpp"

#include "backends/vfio/catalogue.hpp"
#include "backends/vfio/checks.hpp"
#include "runtime/core/settings.hpp"
#include "runtime/core/text.hpp"

#include <CLI/Validators.hpp>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/wait.h>
#include <unistd.h>

namespace davit::command {
namespace {

using vfio::Check;
namespace fs = std::filesystem;

struct Request {
  std::vector<std::string> devices;
  uint64_t pinned_bytes = 8 << 20; // Linux's own default limit
};

class Findings {
public:
  void add(const Check &check) {
    print(check.passed ? "ok" : "FAILED", check.name, check.finding);
    for (const std::string &command : check.remedy)
      fmt::print("{:22}$ {}\n", "", command);
    if (!check.passed && std::ranges::count(failed_, check.name) == 0)
      failed_.push_back(check.name);
  }

  static void print(const char *verdict, const std::string &name, const std::string &text) {
    fmt::print("  {:8}{:12}{}\n", verdict, name, text);
  }

  void conclude() const {
    if (!failed_.empty())
      throw std::runtime_error(fmt::format("these checks failed: {}.", fmt::join(failed_, ", ")));
  }

private:
  std::vector<std::string> failed_;
};

// Compiles an empty file, which starts Clang and loads the plugin. Returns the complaint, if any.
std::optional<std::string> try_compiler(const fs::path &compiler) {
  int ends[2];
  const pid_t child = pipe(ends) == 0 ? fork() : -1;
  if (child < 0)
    throw std::system_error(errno, std::generic_category(), "cannot start davit-cc");
  if (child == 0) {
    dup2(ends[1], STDERR_FILENO);
    execl(compiler.c_str(), compiler.c_str(), "-x", "c", "-c", "/dev/null", "-o", "/dev/null",
          nullptr);
    _exit(127);
  }
  close(ends[1]);
  std::string complaint;
  char part[256];
  for (ssize_t bytes = 0; (bytes = read(ends[0], part, sizeof part)) > 0;)
    complaint.append(part, bytes);
  close(ends[0]);
  int status = 0;
  waitpid(child, &status, 0);
  if (status == 0)
    return std::nullopt;
  return complaint.empty() ? "it does not start" : complaint.substr(0, complaint.find('\n'));
}

void check_toolchain(Findings &findings) {
  const fs::path compiler = core::library_folder().parent_path() / "bin/davit-cc";
  if (!fs::exists(compiler))
    return Findings::print("absent", "toolchain",
                           "davit-cc is not installed; programs built elsewhere still run");
  const auto fail = [&](const std::string &finding) {
    findings.add({"toolchain",
                  false,
                  finding,
                  {fmt::format("sudo apt-get install clang-{0} clang-tools-{0} lld-{0} "
                               "libomp-{0}-dev liboffload-{0}-dev",
                               DAVIT_LLVM_VERSION)}});
  };
  if (const auto complaint = try_compiler(compiler))
    return fail("davit-cc cannot compile: " + *complaint);
  for (const char *file : {"bin/clang-linker-wrapper", "lib/libomp.so", "lib/libomptarget.so"})
    if (!fs::exists(fs::path(DAVIT_LLVM_ROOT) / file))
      return fail(fmt::format("davit-cc cannot link without {}/{}", DAVIT_LLVM_ROOT, file));
  findings.add({"toolchain", true, "davit-cc compiles, with Clang " DAVIT_LLVM_VERSION});
}

Check check_driver(const vfio::DeviceInfo &device, const std::string &dispatchers) {
  if (const vfio::DriverEntry *driver = vfio::find_driver(device, dispatchers))
    return {"driver", true, fmt::format("Davit drives it as {}", driver->name)};
  return {"driver",
          false,
          "Davit has no driver for it, unless it is a dispatcher",
          {"export DAVIT_SET=vfio.dispatcher=" + device.name}};
}

void examine(const Request &request) {
  const core::Module module = core::load_module("vfio");
  const core::Settings settings(core::environment("DAVIT_CONFIG"), core::environment("DAVIT_SET"));
  settings.check({module});
  const core::Values values = settings.values_for(module);
  const auto &dispatchers = std::get<std::string>(values.at("vfio.dispatcher").value);
  const std::string wanted = request.devices.empty()
                                 ? std::get<std::string>(values.at("vfio.devices").value)
                                 : fmt::format("{}", fmt::join(request.devices, " "));

  const vfio::Sysfs sysfs;
  const std::vector<vfio::DeviceInfo> all = sysfs.devices();
  // A device with no driver is examined all the same, for whoever is about to write one.
  const auto devices = vfio::select_devices(all, wanted, dispatchers + " " + wanted);

  Findings findings;
  fmt::print("this machine\n");
  check_toolchain(findings);
  for (const std::string &name : vfio::split_names(dispatchers))
    if (std::ranges::none_of(all, [&](const auto &device) { return is_named(device, name); }))
      findings.add({"dispatcher",
                    false,
                    fmt::format("vfio.dispatcher names '{}', and there is no such device", name),
                    {"ls /sys/bus/pci/devices /sys/bus/platform/devices"}});
  if (devices.empty()) {
    const bool has_iommu = sysfs.has_iommu();
    Findings::print(has_iommu ? "ok" : "absent", "iommu",
                    has_iommu ? "an IOMMU is on" : "no IOMMU is on; only real devices need one");
    Findings::print("absent", "devices",
                    "Davit knows none of the devices here, so `auto` runs jobs in software");
  } else {
    findings.add(vfio::check_memlock(vfio::memlock_limit(), request.pinned_bytes));
  }
  for (const vfio::DeviceInfo &device : devices) {
    fmt::print("{} {}\n", device.name, device.is_pci() ? device.id : device.bus);
    findings.add(check_driver(device, dispatchers));
    for (const Check &check : vfio::check_device(sysfs, device))
      findings.add(check);
  }
  findings.conclude();
}

} // namespace

void add_doctor(CLI::App &app) {
  auto request = std::make_shared<Request>();
  CLI::App *command =
      app.add_subcommand("doctor", "Check the toolchain and the devices, and say how to mend them");
  command->add_option(
      "device", request->devices,
      "A PCI address or id, or a platform device; by default, all that Davit knows");
  command->add_option("--pin", request->pinned_bytes, "How much memory your jobs use at once")
      ->transform(CLI::AsSizeValue(false).description(""))
      ->type_name("SIZE");
  command->footer("It changes nothing, and its status is 1 if a check fails.\n\n"
                  "Examples:\n"
                  "  davit doctor\n"
                  "  davit doctor 01:00.0 --pin 64MiB");
  command->callback([request] { examine(*request); });
}

} // namespace davit::command
