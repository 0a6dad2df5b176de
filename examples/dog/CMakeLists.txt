# It calls standard functions only, so any C compiler will do.
add_executable(example-dog dog.c)
target_link_libraries(example-dog PRIVATE davit-functions)
set_target_properties(example-dog PROPERTIES OUTPUT_NAME dog
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples INSTALL_RPATH $ORIGIN/../..)
install(TARGETS example-dog RUNTIME DESTINATION lib/davit/examples)
