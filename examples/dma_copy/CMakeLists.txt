# It calls standard functions only, so any C compiler will do.
add_executable(example-dma_copy dma_copy.c)
target_link_libraries(example-dma_copy PRIVATE davit-functions)
set_target_properties(example-dma_copy PROPERTIES OUTPUT_NAME dma_copy
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples INSTALL_RPATH $ORIGIN/../..)
install(TARGETS example-dma_copy RUNTIME DESTINATION lib/davit/examples)
