add_executable(bench-toolchain toolchain.cpp)
set_target_properties(bench-toolchain PROPERTIES OUTPUT_NAME toolchain
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
target_link_libraries(bench-toolchain PRIVATE davit-test-support)
target_compile_definitions(bench-toolchain PRIVATE DAVIT_LLVM_ROOT="${DAVIT_LLVM_ROOT}"
  DAVIT_HOST_TRIPLE="${DAVIT_HOST_TRIPLE}" DAVIT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
add_dependencies(bench-toolchain davit-cc davit-c++ davit-plugin davit-omp davit-backend-pmca)
