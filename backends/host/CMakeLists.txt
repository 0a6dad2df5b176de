pkg_check_modules(HWLOC REQUIRED IMPORTED_TARGET GLOBAL hwloc)

add_library(davit-host STATIC host.cpp placement.cpp)
target_link_libraries(davit-host PRIVATE fmt::fmt PkgConfig::HWLOC)
