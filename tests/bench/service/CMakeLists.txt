if(NOT TARGET service-support)
  return()
endif()

add_executable(bench-service main.cpp)
set_target_properties(bench-service PROPERTIES OUTPUT_NAME service
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
target_link_libraries(bench-service PRIVATE service-support davit-functions)
