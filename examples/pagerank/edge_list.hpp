// Reads a directed graph from text with one edge on each line.
#pragma once

#include <compare>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace pagerank {

struct Edge {
  uint64_t source, target;
  auto operator<=>(const Edge &) const = default;
};

struct EdgeList {
  std::vector<Edge> edges;        // in the order of the text; never empty
  std::vector<std::string> notes; // what was left out, of which the user should know
};

struct InputError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// The graph takes several times as much memory as its text.
constexpr uint64_t most_text_bytes = uint64_t{2} << 30;
constexpr size_t most_line_bytes = 65536;

// Ids are whole numbers below 2^64, separated by tabs, spaces, commas, semicolons or bars. Comments
// begin with #, % or //. A header may name the source and target columns; otherwise they are the
// first two. Throws InputError, which names the line, for anything else.
EdgeList parse_edge_list(std::string_view text);

} // namespace pagerank
