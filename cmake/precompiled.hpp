// What scripts/precompile.sh parses once for many sources. Each source still includes what it uses:
// clang-tidy compiles it without this file.
#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cerrno>
#include <charconv>
#include <chrono>
#include <cmath>
#include <condition_variable>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <filesystem>
#include <fstream>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <numeric>
#include <optional>
#include <set>
#include <span>
#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <system_error>
#include <thread>
#include <unordered_map>
#include <utility>
#include <variant>
#include <vector>

#define FMT_SHARED 1
#include <fmt/format.h>

#if defined(DAVIT_PRECOMPILE_CATCH) && !__has_include(<catch2/catch_all.hpp>)
#include <catch2/catch.hpp>
#endif
