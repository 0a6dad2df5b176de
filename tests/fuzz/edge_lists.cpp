// PageRank's reader of edge lists, and the graph that is built from them.
#include "examples/pagerank/graph.hpp"
#include "tests/fuzz/fuzz.hpp"

#include <algorithm>
#include <optional>
#include <set>

namespace davit::fuzz {
namespace {

using namespace pagerank;

// A refusal is one short line, which names a line that exists unless the whole text is at fault.
std::optional<std::vector<Edge>> read(std::string_view text) {
  try {
    return parse_edge_list(text).edges;
  } catch (const InputError &error) {
    const std::string message = error.what();
    INVARIANT(message.size() < 300 && message.find_first_of("\r\n") == std::string::npos);
    if (!message.starts_with("it ")) {
      const auto breaks = std::ranges::count(text, '\n') + std::ranges::count(text, '\r');
      const long line = std::stol(message.substr(message.find(' ')));
      INVARIANT(message.starts_with("line ") && line >= 1 && line <= breaks + 1);
    }
    return std::nullopt;
  }
}

std::string as_windows_saves(std::string_view text) {
  std::string saved = text.starts_with("\xEF\xBB\xBF") ? "" : "\xEF\xBB\xBF";
  for (const char letter : text)
    saved += letter == '\n' && !saved.ends_with('\r') ? "\r\n" : std::string(1, letter);
  return saved + "\r\n";
}

void check_graph(const std::vector<Edge> &edges) {
  const Graph graph(edges);
  std::multiset<Edge> linked;
  size_t leaving = 0;
  for (size_t index = 0; index < graph.size(); ++index) {
    const Vertex &vertex = graph.vertices()[index];
    INVARIANT(vertex.in_degree + vertex.out_degree > 0);
    leaving += vertex.out_degree;
    for (uint32_t edge = 0; edge < vertex.in_degree; ++edge)
      linked.insert({graph.id(vertex.predecessors[edge] - graph.vertices()), graph.id(index)});
  }
  INVARIANT(std::ranges::equal(linked, std::set<Edge>(edges.begin(), edges.end())));
  INVARIANT(leaving == linked.size());
}

} // namespace

void test_one(std::string_view input) {
  const auto edges = read(input);
  INVARIANT(read(as_windows_saves(input)) == edges);
  if (!edges)
    return;
  std::string plain;
  for (const auto &[source, target] : *edges)
    plain += std::to_string(source) + ' ' + std::to_string(target) + '\n';
  INVARIANT(read(plain) == edges);
  check_graph(*edges);
}

} // namespace davit::fuzz
