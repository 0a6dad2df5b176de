if(NOT DAVIT_BUILD_EXAMPLES)
  return()
endif()

add_executable(bench-scaling examples.cpp inputs.cpp main.cpp)
set_target_properties(bench-scaling PROPERTIES
  OUTPUT_NAME scaling RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
target_link_libraries(bench-scaling PRIVATE davit-test-support fmt::fmt)
add_dependencies(bench-scaling davit-backend-smmu workloads pagerank
  example-alexnet crypt example-dma_copy example-dog mar example-sgemm)
