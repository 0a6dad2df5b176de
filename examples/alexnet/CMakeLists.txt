# It calls standard functions only, so any C compiler will do.
add_executable(example-alexnet alexnet.c)
target_link_libraries(example-alexnet PRIVATE davit-functions m)
set_target_properties(example-alexnet PROPERTIES OUTPUT_NAME alexnet
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples INSTALL_RPATH $ORIGIN/../..)
install(TARGETS example-alexnet RUNTIME DESTINATION lib/davit/examples)
