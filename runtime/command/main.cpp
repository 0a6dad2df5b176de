#include "runtime/command/command.hpp"

#include "runtime/core/error.hpp"
#include "runtime/core/text.hpp"
#include "subcommands.hpp"

#include <davit/davit.h>

#include <cstring>
#include <iostream>

namespace davit::command {
#define DAVIT_DECLARE(name) void add_##name(CLI::App &app);
DAVIT_SUBCOMMANDS(DAVIT_DECLARE)
} // namespace davit::command

namespace {

constexpr int usage_error = 2;

std::string explain(CLI::App &app, const CLI::ParseError &error) {
  if (auto chosen = app.get_subcommands(); !chosen.empty())
    return fmt::format("{}. See `davit {} --help`.", error.what(), chosen[0]->get_name());
  auto extra = app.remaining();
  if (extra.empty() || extra[0].starts_with('-'))
    return fmt::format("{}. See `davit --help`.", error.what());
  std::vector<std::string> names;
  for (const CLI::App *subcommand : app.get_subcommands({}))
    names.push_back(subcommand->get_name());
  return fmt::format("unknown command '{}'. {}", extra[0],
                     davit::core::offer(extra[0], "commands", names));
}

int run(int argc, char **argv) {
  CLI::App app("Davit runs C and C++ on accelerators that share the host's virtual memory.",
               "davit");
  app.set_version_flag("--version", fmt::format("davit {}", davit_version()));
  app.require_subcommand(0, 1);
#define DAVIT_ADD(name) davit::command::add_##name(app);
  DAVIT_SUBCOMMANDS(DAVIT_ADD)
  // Set last, or the subcommands would inherit it.
  app.footer("Examples:\n"
             "  davit info                    what this machine can run jobs on\n"
             "  davit config pmca             the simulated accelerator's settings\n"
             "  davit-cc -O2 app.c -o app     build a program\n"
             "  DAVIT_BACKEND=pmca ./app      run it on the simulated accelerator");
  try {
    app.parse(argc, argv);
  } catch (const CLI::RuntimeError &error) {
    return error.get_exit_code();
  } catch (const CLI::Success &request) {
    return app.exit(request);
  } catch (const CLI::ParseError &error) {
    davit::core::warn(explain(app, error));
    return usage_error;
  }
  if (!app.get_subcommands().empty())
    return 0;
  std::cerr << app.help();
  return usage_error;
}

} // namespace

int main(int argc, char **argv) {
  try {
    int status = run(argc, argv);
    if (std::fflush(stdout) != 0 || std::ferror(stdout))
      throw std::runtime_error(fmt::format("cannot write the output: {}.", std::strerror(errno)));
    return status;
  } catch (const std::exception &error) {
    std::fflush(stdout);
    davit::core::warn(error.what());
    return 1;
  }
}
