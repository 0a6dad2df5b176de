#include "examples/pagerank/edge_list.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <optional>
#include <utility>

namespace pagerank {
namespace {

using std::string_view;
using Fields = std::vector<string_view>;

constexpr auto none = string_view::npos;
constexpr string_view blanks = " \t", byte_order_mark = "\xEF\xBB\xBF";

string_view trim(string_view text, string_view letters) {
  text.remove_prefix(std::min(text.find_first_not_of(letters), text.size()));
  return text.substr(0, text.find_last_not_of(letters) + 1);
}

// The fields that are not empty, without their quotes.
Fields split(string_view line, string_view separators) {
  Fields fields;
  size_t begin = 0;
  bool quoted = false;
  for (size_t at = 0; at <= line.size(); ++at) {
    if (at < line.size() && line[at] == '"')
      quoted = !quoted;
    else if (at == line.size() || (!quoted && separators.find(line[at]) != none)) {
      if (const auto field = trim(line.substr(begin, at - begin), " \t\"'"); !field.empty())
        fields.push_back(field);
      begin = at + 1;
    }
  }
  return fields;
}

// A comma may also lie within a number or a later column, so it counts only if it cuts the first
// fields cleanly.
string_view separators_of(string_view line) {
  for (const string_view separator : {";", "|", ","}) {
    if (line.find(separator) == none)
      continue;
    Fields fields = split(line, separator);
    fields.resize(2);
    if (fields[0].find_first_of(blanks) == none && fields[1].find_first_of(blanks) == none)
      return separator;
  }
  return blanks;
}

// NumPy writes 12 as 1.200000000000000000e+01. But printf and spreadsheets use that form to round
// ids of seven digits or more, which would merge vertices.
std::optional<uint64_t> parse_scientific(string_view field, size_t exponent_at) {
  double value = 0;
  const char *begin = field.data(), *end = begin + field.size();
  const auto [stop, error] = std::from_chars(begin, end, value);
  const auto digits = std::ranges::count_if(
      field.substr(0, exponent_at), [](unsigned char letter) { return std::isdigit(letter); });
  const double limit = std::pow(10.0, double(std::clamp<ptrdiff_t>(digits, 6, 15)));
  if (error != std::errc() || stop != end || value < 0 || value >= limit ||
      value != std::floor(value))
    return std::nullopt;
  return uint64_t(value);
}

std::optional<uint64_t> parse_id(string_view field) {
  if (const size_t exponent_at = field.find_first_of("eE"); exponent_at != none)
    return parse_scientific(field, exponent_at);
  // Data frames write whole numbers as 12.0. But 12.000 may well mean twelve thousand.
  for (const string_view fraction : {".0", ".00"})
    if (field.ends_with(fraction))
      field.remove_suffix(fraction.size());
  uint64_t id = 0;
  const char *begin = field.data(), *end = begin + field.size();
  const auto [stop, error] = std::from_chars(begin, end, id);
  return error == std::errc() && stop == end ? std::optional(id) : std::nullopt;
}

bool looks_numeric(string_view field) {
  return field.find_first_not_of("0123456789+-.,eE") == none &&
         field.find_first_of("0123456789") != none;
}

std::string letters_of(string_view text) {
  std::string letters;
  for (const unsigned char letter : text)
    if (std::isalpha(letter))
      letters += char(std::tolower(letter));
  return letters;
}

// The column called by one of `names`, as "From", "from_id" and "FromNodeId" are by "from".
std::optional<size_t> column_named(const Fields &header, std::initializer_list<string_view> names) {
  for (size_t column = 0; column < header.size(); ++column)
    for (const string_view name : names)
      for (const string_view ending : {"", "id", "node", "nodeid", "vertex"})
        if (letters_of(header[column]) == std::string(name).append(ending))
          return column;
  return std::nullopt;
}

struct Columns {
  size_t source, target;
};

std::optional<Columns> columns_named_in(const Fields &header) {
  const auto source = column_named(header, {"source", "src", "from"});
  const auto target = column_named(header, {"target", "dst", "dest", "destination", "to"});
  return source && target ? std::optional(Columns{*source, *target}) : std::nullopt;
}

// Braces hold NetworkX's edge attributes. A spreadsheet's error value is no comment.
size_t start_of_comment(string_view line) {
  const size_t start = std::min({line.find_first_of("#%{"), line.find("//"), line.size()});
  for (const string_view error :
       {"#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!"})
    if (line.substr(start).starts_with(error))
      return line.size();
  return start;
}

std::string shown(string_view text) {
  std::string safe(text.substr(0, 40));
  std::ranges::replace_if(
      safe, [](unsigned char letter) { return letter < ' ' && letter != '\t'; }, '?');
  return "'" + safe + (text.size() > safe.size() ? "...'" : "'");
}

class Reader {
public:
  void read(string_view line) {
    ++line_;
    if (line.find('\0') != none)
      fail("this is not UTF-8 text. Decompress the file, or if it is UTF-16, save it as UTF-8");
    if (line.starts_with(byte_order_mark))
      line.remove_prefix(byte_order_mark.size());
    if (line.size() > most_line_bytes)
      fail(fmt::format("it is longer than {} bytes. Give one edge on each line", most_line_bytes));
    if (line.starts_with("%%MatrixMarket"))
      read_matrix_banner(letters_of(line));
    const size_t comment = start_of_comment(line);
    if (comment == 0 && !line.empty())
      last_comment_ = trim(line, "#%/");
    line = line.substr(0, comment);
    const string_view separators = separators_of(line);
    const Fields fields = split(line, separators);
    if (fields.empty())
      return;
    if (std::exchange(expects_matrix_size_, false))
      return read_matrix_size(fields);
    if (columns_ == 0 &&
        std::none_of(fields.begin(), fields.begin() + std::min<size_t>(fields.size(), 2),
                     looks_numeric)) {
      header_ = line;
      header_line_ = line_;
      ++text_lines_;
      return;
    }
    if (fields.size() < 2)
      fail(fmt::format("{} is not an edge. Give a source id and a target id", shown(line)));
    if (columns_ == 0)
      choose_columns(separators, fields.size());
    const Edge edge{id_in(fields, source_), id_in(fields, target_)};
    if (fields.size() != columns_)
      fail(fmt::format("it has {} columns where the first edge has {}. Give one edge on each line, "
                       "all with the same columns",
                       fields.size(), columns_));
    check_cells(line, fields, separators);
    ++entries_;
    list_.edges.push_back(edge);
    if (symmetric_)
      list_.edges.push_back({edge.target, edge.source});
  }

  EdgeList finish() {
    if (matrix_size_line_ != 0 && entries_ != matrix_entries_)
      throw InputError(fmt::format("line {}: the matrix should have {} entries, and has {}. Check "
                                   "that the file is whole",
                                   matrix_size_line_, matrix_entries_, entries_));
    if (list_.edges.empty() && text_lines_ > 1)
      throw InputError(fmt::format("line {}: {} is not an edge, nor is any line before it. "
                                   "Ids must be whole numbers",
                                   header_line_, shown(header_)));
    if (list_.edges.empty())
      throw InputError("it has no edges. Give one on each line, as two whole numbers");
    return std::move(list_);
  }

private:
  [[noreturn]] void fail(const std::string &why) const {
    throw InputError(fmt::format("line {}: {}", line_, why));
  }

  void read_matrix_banner(const std::string &words) {
    if (words.find("coordinate") == none)
      fail("this is a dense matrix. Save it in coordinate format");
    expects_matrix_size_ = true;
    symmetric_ = !words.ends_with("general");
  }

  void read_matrix_size(const Fields &fields) {
    const auto entries = fields.size() == 3 ? parse_id(fields[2]) : std::nullopt;
    if (!entries)
      fail("the matrix's size is missing. Give its rows, columns and entries before the edges");
    matrix_entries_ = *entries;
    matrix_size_line_ = line_;
  }

  // Empty cells are dropped, so where an id is missing, a weight could take its place.
  void check_cells(string_view line, const Fields &fields, string_view separators) {
    if (separators == blanks)
      return;
    size_t cell = 0;
    bool quoted = false;
    for (const char letter :
         line.substr(0, fields[std::max(source_, target_)].data() - line.data())) {
      quoted ^= letter == '"';
      cell += !quoted && letter == separators.front();
    }
    if (last_id_cell_.value_or(cell) != cell)
      fail("its ids are not in the same cells as the first edge's. Fill or remove the empty cell");
    last_id_cell_ = cell;
  }

  void choose_columns(string_view separators, size_t columns) {
    columns_ = columns;
    if (text_lines_ > 1)
      list_.notes.push_back(
          fmt::format("skipped {} lines of text before line {}", text_lines_, line_));
    // SNAP and NumPy put the header in a comment.
    const Fields header = split(text_lines_ > 0 ? header_ : last_comment_, separators);
    // Data frames write their row numbers first, in a column that has no name.
    const size_t unnamed = header.size() + 1 == columns && has_row_numbers() ? 1 : 0;
    if (const auto named = columns_named_in(header); named && header.size() + unnamed == columns) {
      source_ = named->source + unnamed;
      target_ = named->target + unnamed;
    } else if (unnamed && columns > 2) {
      source_ = 1;
      target_ = 2;
    }
    if (columns > 2 + unnamed)
      list_.notes.push_back(
          fmt::format("edges run from column {} to column {}; other columns, such "
                      "as weights, are ignored",
                      source_ + 1, target_ + 1));
  }

  [[nodiscard]] bool has_row_numbers() const {
    return header_.find_first_of(",;\t") == 0 || header_.starts_with("\"\"");
  }

  [[nodiscard]] uint64_t id_in(const Fields &fields, size_t column) const {
    if (column >= fields.size())
      fail(fmt::format("column {} is missing. Give a source id and a target id", column + 1));
    const auto id = parse_id(fields[column]);
    if (!id)
      fail(fmt::format("{} is not a vertex id. Ids are whole numbers from 0 to {}, in plain digits",
                       shown(fields[column]), UINT64_MAX));
    return *id;
  }

  EdgeList list_;
  size_t line_ = 0;
  string_view header_; // the last line of text before the first edge
  string_view last_comment_;
  size_t header_line_ = 0, text_lines_ = 0;
  size_t columns_ = 0; // of the first edge, once it has been read
  size_t source_ = 0, target_ = 1;
  std::optional<size_t> last_id_cell_; // counts empty cells too
  uint64_t entries_ = 0, matrix_entries_ = 0;
  size_t matrix_size_line_ = 0;
  bool expects_matrix_size_ = false, symmetric_ = false;
};

} // namespace

EdgeList parse_edge_list(string_view text) {
  Reader reader;
  while (!text.empty()) {
    const size_t end = std::min(text.find_first_of("\r\n"), text.size());
    reader.read(text.substr(0, end));
    text.remove_prefix(end);
    text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<size_t>(text.size(), 1));
  }
  return reader.finish();
}

} // namespace pagerank
