include(../support/example.cmake)
pkg_check_modules(STB REQUIRED IMPORTED_TARGET GLOBAL stb)
davit_add_example(mar mar SOURCES features.cpp image.cpp main.cpp pose.cpp
  LIBRARIES fmt::fmt PkgConfig::STB)
