// Mobile augmented reality, the workload of the HiPPAI paper: which known picture is in this one?
#include "examples/mar/pose.hpp"

#include <fmt/format.h>

#include <getopt.h>

#include <algorithm>
#include <numbers>
#include <optional>

namespace fs = std::filesystem;

namespace mar {
namespace {

constexpr size_t longest_side = 1600, most_points = 1500, least_support = 8;
constexpr const char *usage = R"(Usage: mar [-o PICTURE] QUERY FOLDER
Names the image in FOLDER that QUERY shows, at any angle, and draws the matches.
Images are PNG, JPEG, PGM or PPM. DAVIT_BACKEND picks where the functions run.

  -o, --output PICTURE  the PNG file to write (default: matches.png)

The exit status is 0 if an image matches, 1 if none does, and 2 on an error.
)";

std::vector<fs::path> list_files(const fs::path &folder) {
  std::error_code error;
  const fs::directory_iterator entries(folder, error);
  if (error)
    throw std::runtime_error(fmt::format("cannot list {}: {}. Name a folder of images.",
                                         folder.string(), error.message()));
  std::vector<fs::path> files;
  for (const fs::directory_entry &entry : entries)
    if (!entry.path().filename().string().starts_with('.') &&
        (entry.is_regular_file(error) || !entry.exists(error)))
      files.push_back(entry.path());
  std::ranges::sort(files);
  return files;
}

// The picture would replace an input, or be the best match of the next run.
void check_output(const fs::path &output, const fs::path &query, const fs::path &folder,
                  const std::vector<fs::path> &files) {
  std::error_code missing;
  const auto is_output = [&](const fs::path &path) {
    return fs::equivalent(path, output, missing);
  };
  if (is_output(query) || std::ranges::any_of(files, is_output) ||
      fs::equivalent(fs::absolute(output).parent_path(), folder, missing))
    throw std::runtime_error(
        fmt::format("{} would be written among the inputs. Name a file elsewhere with --output.",
                    output.string()));
}

struct Candidate {
  fs::path path;
  Image image;
  Pose pose;
};

int run(const fs::path &query_path, const fs::path &folder, const fs::path &output) {
  const std::vector<fs::path> files = list_files(folder);
  check_output(output, query_path, folder, files);
  const Image query = read_image(query_path, longest_side);
  const Features wanted = find_features(query, most_points);
  const float tolerance = std::max(3.0F, 0.01F * std::abs(Point(query.width, query.height)));
  fmt::print("query: {} points\n", wanted.positions.size());

  std::optional<Candidate> best;
  for (const fs::path &path : files) {
    Candidate candidate{path, {}, {}};
    try {
      candidate.image = read_image(path, longest_side);
    } catch (const std::runtime_error &error) {
      fmt::print(stderr, "davit: mar: skipped a file: {}\n", error.what());
      continue;
    }
    const Features features = find_features(candidate.image, most_points);
    const std::vector<Pair> pairs = match_features(wanted, features);
    candidate.pose = find_pose(pairs, tolerance);
    fmt::print("{:5} points {:5} matches {:5} consistent  {}\n", features.positions.size(),
               pairs.size(), candidate.pose.support.size(), path.filename().string());
    if (!best || candidate.pose.support.size() > best->pose.support.size())
      best = std::move(candidate);
  }
  if (!best)
    throw std::runtime_error(
        fmt::format("{} holds no image that can be read. Name a folder of PNG, JPEG or PGM files.",
                    folder.string()));
  if (best->pose.support.size() < least_support) {
    fmt::print("no match: no image has {} consistent matches\n", least_support);
    return 1;
  }
  const Point turn = best->pose.turn * static_cast<float>(query.reduction) /
                     static_cast<float>(best->image.reduction);
  fmt::print("best: {}\npose: {} degrees anticlockwise, scale {:.2f}\n", best->path.string(),
             std::lround(-std::arg(turn) * 180 / std::numbers::pi), std::abs(turn));
  write_png(draw_matches(query, best->image, best->pose), output);
  fmt::print("picture: {}\n", output.string());
  return 0;
}

} // namespace
} // namespace mar

int main(int argc, char **argv) {
  const option options[] = {
      {"output", required_argument, nullptr, 'o'}, {"help", no_argument, nullptr, 'h'}, {}};
  const char *output = "matches.png";
  int letter = 0;
  while ((letter = getopt_long(argc, argv, ":o:h", options, nullptr)) == 'o')
    output = optarg;
  if (letter == 'h')
    return std::fputs(mar::usage, stdout) < 0 ? 2 : 0;
  if (letter != -1 || argc - optind != 2) {
    const char *cause = letter == ':'  ? "--output needs a file"
                        : letter != -1 ? "the only options are --output and --help"
                                       : "name one query and one folder";
    std::fprintf(stderr, "davit: mar: %s\n%s", cause, mar::usage);
    return 2;
  }
  try {
    return mar::run(argv[optind], argv[optind + 1], output);
  } catch (const std::exception &error) {
    fmt::print(stderr, "davit: mar: {}\n", error.what());
    return 2;
  }
}
