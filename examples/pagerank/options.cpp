#include "examples/pagerank/options.hpp"

#include <fmt/core.h>
#include <getopt.h>

#include <charconv>
#include <cstring>

namespace pagerank {

const char *const usage =
    "usage: pagerank [OPTION]... [FILE]\n"
    "Ranks the graph in FILE, a list of `source target` lines, and prints `id rank` lines.\n"
    "FILE may be - for standard input. Without it, a graph is generated.\n"
    "It holds at most 2 GiB, in lines of at most 64 KiB.\n"
    "  --top N         print the N highest ranks (10)\n"
    "  --iterations N  run exactly N iterations (until converged)\n"
    "  --damping D     the chance of following an edge (0.85)\n"
    "  --vertices N    the size of the generated graph (10000)";

namespace {

template <class T> T number(const char *name, const char *text, T least, T most) {
  T value{};
  const char *end = text + std::strlen(text);
  const auto [stop, error] = std::from_chars(text, end, value);
  if (error != std::errc() || stop != end || !(value >= least && value <= most))
    throw std::invalid_argument(
        fmt::format("--{} takes a number from {} to {}, not '{}'", name, least, most, text));
  return value;
}

} // namespace

Options parse_options(int argc, char **argv) {
  static constexpr option known[] = {
      {"top", required_argument, nullptr, 't'},     {"iterations", required_argument, nullptr, 'i'},
      {"damping", required_argument, nullptr, 'd'}, {"vertices", required_argument, nullptr, 'v'},
      {"help", no_argument, nullptr, 'h'},          {}};
  Options options;
  bool sized = false;
  for (int letter = 0; (letter = getopt_long(argc, argv, ":h", known, nullptr)) != -1;) {
    if (letter == 't')
      options.top = number<uint64_t>("top", optarg, 1, UINT32_MAX);
    else if (letter == 'i')
      options.iterations = number<uint64_t>("iterations", optarg, 1, UINT32_MAX);
    else if (letter == 'd')
      options.damping = number("damping", optarg, 0.0, 0.9999);
    else if (letter == 'v') {
      options.vertices = number<uint32_t>("vertices", optarg, 1, 30'000'000);
      sized = true;
    } else if (letter == 'h')
      options.help = true;
    else
      throw std::invalid_argument(fmt::format("'{}' {}\n{}", argv[optind - 1],
                                              letter == ':' ? "needs a value" : "is not an option",
                                              usage));
  }
  if (argc - optind + sized > 1)
    throw std::invalid_argument("give one file, or --vertices, or neither");
  options.file = argv[optind];
  return options;
}

} // namespace pagerank
