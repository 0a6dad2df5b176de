add_library(example-backend MODULE adder.c)
set_target_properties(example-backend PROPERTIES
  PREFIX "" OUTPUT_NAME davit-adder LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)
