# It calls a standard function, so any C compiler builds it.
add_executable(crypt crypt.c)
set_target_properties(crypt PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)
target_compile_definitions(crypt PRIVATE _GNU_SOURCE)
target_link_libraries(crypt PRIVATE davit-functions davit)
add_dependencies(crypt davit-backend-vfio)
