#include "tests/support/process.hpp"

#include <nlohmann/json.hpp>

namespace davit::test {

struct Report::Document {
  nlohmann::json root;

  [[nodiscard]] const nlohmann::json &at(const std::string &pointer) const {
    const nlohmann::json::json_pointer path(pointer);
    if (!root.contains(path))
      throw std::runtime_error("the report has no " + pointer + ": " + root.dump());
    return root.at(path);
  }
};

Report::Report(const std::string &json) {
  if (json.empty())
    throw std::runtime_error("no report was written");
  document_ = std::make_shared<Document>(Document{nlohmann::json::parse(json)});
}

bool Report::has(const std::string &pointer) const {
  return document_->root.contains(nlohmann::json::json_pointer(pointer));
}

std::uint64_t Report::integer(const std::string &pointer) const {
  return document_->at(pointer).get<std::uint64_t>();
}

double Report::real(const std::string &pointer) const {
  return document_->at(pointer).get<double>();
}

bool Report::boolean(const std::string &pointer) const {
  return document_->at(pointer).get<bool>();
}

std::string Report::text(const std::string &pointer) const {
  return document_->at(pointer).get<std::string>();
}

std::size_t Report::size(const std::string &pointer) const { return document_->at(pointer).size(); }

std::vector<std::string> Report::keys(const std::string &pointer) const {
  std::vector<std::string> names;
  for (const auto &member : document_->at(pointer).items())
    names.push_back(member.key());
  return names;
}

std::string Report::dump(const std::string &pointer) const { return document_->at(pointer).dump(); }

} // namespace davit::test
