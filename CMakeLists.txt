cmake_minimum_required(VERSION 3.25)

file(STRINGS cmake/llvm-version DAVIT_LLVM_VERSION)
if(NOT CMAKE_C_COMPILER AND NOT CMAKE_TOOLCHAIN_FILE)
  # The firmware is compiled with our plugin, which loads into this Clang only.
  set(CMAKE_C_COMPILER clang-${DAVIT_LLVM_VERSION})
  set(CMAKE_CXX_COMPILER clang++-${DAVIT_LLVM_VERSION})
endif()

project(Davit VERSION 0.1.0 LANGUAGES C CXX
  DESCRIPTION "Offload runtime for accelerators that share the host's virtual memory")

option(DAVIT_BUILD_TESTS "Build the tests" ON)
option(DAVIT_BUILD_EXAMPLES "Build the examples" ON)
option(DAVIT_BUILD_BENCHMARKS "Build the benchmarks, which need their peers installed" OFF)
set(DAVIT_TEST_FOLDERS tests/* CACHE STRING "Patterns of the test folders to build")
set(DAVIT_SANITIZE "" CACHE STRING "Sanitizers for the runtime and its tests, as for -fsanitize=")
set(DAVIT_HOST_BUILD "" CACHE PATH "A plain native build, whose plugin and drivers this one uses")

include(cmake/conventions.cmake)
include(cmake/programs.cmake)

if(NOT DAVIT_HOST_BUILD)
  davit_add_subdirectories(compiler-plugin)
endif()
davit_add_subdirectories(runtime/* backends/*)
if(DAVIT_BUILD_EXAMPLES)
  davit_add_subdirectories(examples/*)
endif()
if(DAVIT_BUILD_TESTS)
  enable_testing()
  include(cmake/testing.cmake)
  davit_add_subdirectories(${DAVIT_TEST_FOLDERS})
endif()
if(DAVIT_BUILD_BENCHMARKS)
  davit_add_subdirectories(tests/bench/*)
endif()
include(cmake/packaging.cmake OPTIONAL)
