#include "examples/pagerank/edge_list.hpp"
#include "tests/support/catch.hpp"

using namespace pagerank;
using namespace std::string_literals;

namespace {

std::string refusal(const std::string &text) {
  try {
    parse_edge_list(text);
  } catch (const InputError &error) {
    return error.what();
  }
  return "accepted";
}

} // namespace

TEST_CASE("an edge list reads the same however it was saved") {
  const std::string text = GENERATE(
      as<std::string>(), "1 20\n20 300\n", "1\t20\r\n20\t300", "1,20\r20,300\r",
      "1;20;\n;;\n20;300;\n", "1|20\n20|300\n",
      "\xEF\xBB\xBF"
      "1, 20\n\n  20   300  \n",
      "# a\n% b\n// c\n1 20 # d\n20 300\n", "From Node,To Node\n\"1\",\"20\"\n\"20\",\"300\"\n",
      "My graph\n\nsource;target\n1;20\n20;300\n", "target,source\n20,1\n300,20\n",
      "# ToNodeId\tFromNodeId\n20\t1\n300\t20\n", "# to and from\n1 20\n20 300\n",
      ",a,b\n0,1,20\n1,20,300\n", "1.000000e+00 2E+01\n2e1 3.0e+02\n",
      ",source,target\n0,1,20\n1,20,300\n", "id\tsrc\tdst\n7\t1\t20\n8\t20\t300\n",
      "source target\n1 20 0,5\n20 300 1,5\n", "1.0,20.0\n20.0,300.0\n",
      "1 20 {}\n20 300 {'a': 1, 'b': 2}\n",
      "%%MatrixMarket matrix coordinate pattern general\n300 300 2\n1 20\n20 300\n");
  INFO(text);
  CHECK(parse_edge_list(text).edges == std::vector<Edge>{{1, 20}, {20, 300}});
}

TEST_CASE("ids use all 64 bits") {
  CHECK(parse_edge_list("0 18446744073709551615").edges == std::vector<Edge>{{0, UINT64_MAX}});
}

TEST_CASE("a symmetric matrix has edges both ways") {
  CHECK(parse_edge_list("%%MatrixMarket matrix coordinate pattern symmetric\n2 2 1\n2 1\n").edges ==
        std::vector<Edge>{{2, 1}, {1, 2}});
}

TEST_CASE("what is ignored gets a note") {
  CHECK(parse_edge_list("from,to\n1,2\n").notes.empty());
  CHECK(parse_edge_list("1 2 0.5\n").notes.at(0).find("weights") != std::string::npos);
  CHECK(parse_edge_list("a b\nb c\n1 2\n").notes.at(0) == "skipped 2 lines of text before line 3");
}

TEST_CASE("a line that is no edge is refused by number and value") {
  const auto [text, start] = GENERATE(table<std::string, std::string>({
      {"1 2\r\n3 x\r\n", "line 2: 'x' is not a vertex id"},
      {"1,2\n#N/A,3\n", "line 2: '#N/A' is not a vertex id"},
      {"1 1.23457e+06\n", "line 1: '1.23457e+06' is not a vertex id"},
      {"-1 2\n", "line 1: '-1' is not a vertex id"},
      {"x 2\n1 2\n", "line 1: 'x' is not a vertex id"},
      {"1 2.5\n", "line 1: '2.5' is not a vertex id"},
      {"1.000;2\n", "line 1: '1.000' is not a vertex id"},
      {"1,234\t5\n", "line 1: '1,234' is not a vertex id"},
      {"1 18446744073709551616\n", "line 1: '18446744073709551616' is not a vertex id"},
      {"1 2\n\n3\n", "line 3: '3' is not an edge"},
      {"1,2,9\n,3,9\n", "line 2: it has 2 columns where the first edge has 3"},
      {"a b\nb c\n", "line 2: 'b c' is not an edge"},
      {"", "it has no edges"},
      {"# nothing\nfrom to\n", "it has no edges"},
      {"\xFF\xFE"
       "1\0 \0"
       "2\0"s,
       "line 1: this is not UTF-8 text"},
      {"1,2,\n,3,9\n", "line 2: its ids are not in the same cells"},
      {"1;2;\n3;;9\n", "line 2: its ids are not in the same cells"},
      {"1 2\n" + std::string(most_line_bytes + 1, '1'), "line 2: it is longer than 65536 bytes"},
      {"%%MatrixMarket matrix coordinate pattern general\n3 3 2\n1 2\n",
       "line 2: the matrix should have 2 entries, and has 1"},
      {"%%MatrixMarket matrix coordinate pattern general\n1 2\n2 3\n",
       "line 2: the matrix's size is missing"},
  }));
  CHECK(refusal(text).substr(0, start.size()) == start);
}
