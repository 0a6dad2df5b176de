davit_add_program(bench-simulator-kernels SOURCES kernels.c OUTPUT bench/parts/simulator-kernels
  OPTIONS -O2 -gdwarf-4 -fno-vectorize -fno-slp-vectorize)

add_executable(bench-simulator main.cpp)
set_target_properties(bench-simulator PROPERTIES
  OUTPUT_NAME simulator RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
target_link_libraries(bench-simulator PRIVATE davit-test-support fmt::fmt)
add_dependencies(bench-simulator bench-simulator-kernels)
