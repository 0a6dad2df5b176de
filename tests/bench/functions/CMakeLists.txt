include(${PROJECT_SOURCE_DIR}/tests/functions/opencv.cmake)

add_executable(bench-functions main.cpp)
target_link_libraries(bench-functions PRIVATE davit-functions davit-reference davit-opencv fmt::fmt)
set_target_properties(bench-functions PROPERTIES
  OUTPUT_NAME functions RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
