#pragma once

#include <string>
#include <string_view>

namespace davit::service {

/// Another's text, made safe for a terminal: bytes that are not UTF-8, control characters and those
/// that reorder or break a line become \xNN, and a backslash is doubled. Any thread may call it.
std::string printable(std::string_view text);

} // namespace davit::service
