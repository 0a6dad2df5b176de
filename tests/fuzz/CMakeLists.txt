# Each NAME.cpp here is the libFuzzer target fuzz-NAME. NAME.cmake gives it its libraries,
# corpus/NAME/ holds its seeds, and NAME.dict, if there is one, the words of its format.
file(GLOB fuzzers CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
list(TRANSFORM fuzzers REPLACE "\\.cpp$" "")
add_custom_target(fuzzers)

foreach(name IN LISTS fuzzers)
  # Only a build with AddressSanitizer shows libFuzzer the libraries' branches, so only that one
  # builds the fuzzers unasked. Any other declares them, for clang-tidy and for a quick try.
  add_executable(fuzz-${name} EXCLUDE_FROM_ALL ${name}.cpp)
  set_target_properties(fuzz-${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  target_compile_options(fuzz-${name} PRIVATE -O0 -fsanitize=fuzzer-no-link)
  target_link_options(fuzz-${name} PRIVATE -fsanitize=fuzzer)
  target_link_libraries(fuzz-${name} PRIVATE fmt::fmt)
  set(runs 5000) # NAME.cmake may change it, to keep the seeded run near a second
  include(${name}.cmake)
  add_dependencies(fuzzers fuzz-${name})

  if(DAVIT_SANITIZE MATCHES address)
    set_target_properties(fuzz-${name} PROPERTIES EXCLUDE_FROM_ALL OFF)
    add_test(NAME fuzz-${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run.sh
      $<TARGET_FILE:fuzz-${name}> "" -seed=1 -runs=${runs})
    set_tests_properties(fuzz-${name} PROPERTIES LABELS fuzz TIMEOUT 900)
  endif()
endforeach()
