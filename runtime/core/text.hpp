// Small helpers for what people type.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace davit::core {

std::string_view trim(std::string_view text);
std::string lower(std::string_view text);

// The trimmed pieces that are not empty. A separator within quotes does not separate.
std::vector<std::string> split(std::string_view text, char separator);

std::string join(const std::vector<std::string> &words);

// Such as "Did you mean 'pmca'? Valid back ends: host, pmca."
std::string offer(std::string_view given, std::string_view plural,
                  const std::vector<std::string> &valid);

// Empty if the variable is not set, or if the program runs with raised privileges.
std::string environment(const char *name);

} // namespace davit::core
