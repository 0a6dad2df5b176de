pkg_check_modules(HWLOC REQUIRED IMPORTED_TARGET GLOBAL hwloc)

add_library(davit-backend-host STATIC host.cpp placement.cpp)
target_link_libraries(davit-backend-host PRIVATE fmt::fmt PkgConfig::HWLOC)
