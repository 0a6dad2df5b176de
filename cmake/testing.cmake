find_package(Catch2 REQUIRED)

add_library(davit-test-main STATIC ${PROJECT_SOURCE_DIR}/tests/support/main.cpp)
target_link_libraries(davit-test-main PUBLIC Catch2::Catch2 fmt::fmt)
target_compile_options(davit-test-main PRIVATE -O0)
target_compile_definitions(davit-test-main PUBLIC
  DAVIT_BUILD_DIR="${PROJECT_BINARY_DIR}" DAVIT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_compile_definitions(davit-test-main INTERFACE DAVIT_PRECOMPILE_CATCH)

# Builds a Catch2 program as the target test-NAME, and has ctest run it as NAME.
function(davit_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES;LABELS")
  add_executable(test-${name} ${arg_SOURCES})
  set_target_properties(test-${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  # Optimising Catch2's macros takes far longer than running them.
  target_compile_options(test-${name} PRIVATE -O0)
  target_link_libraries(test-${name} PRIVATE davit-test-main ${arg_LIBRARIES})
  add_test(NAME ${name} COMMAND test-${name})
  set_tests_properties(${name} PROPERTIES LABELS "${arg_LABELS}" TIMEOUT 900)
endfunction()
