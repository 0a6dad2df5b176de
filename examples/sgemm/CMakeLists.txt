# It calls standard functions only, so any C compiler will do.
add_executable(example-sgemm sgemm.c)
target_link_libraries(example-sgemm PRIVATE davit-functions)
set_target_properties(example-sgemm PROPERTIES OUTPUT_NAME sgemm
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples INSTALL_RPATH $ORIGIN/../..)
install(TARGETS example-sgemm RUNTIME DESTINATION lib/davit/examples)
