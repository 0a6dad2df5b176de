pkg_check_modules(STB REQUIRED IMPORTED_TARGET GLOBAL stb)

# The standard functions are called by name, so any compiler will do.
add_executable(mar features.cpp image.cpp main.cpp pose.cpp)
target_link_libraries(mar PRIVATE davit-functions fmt::fmt PkgConfig::STB)
set_target_properties(mar PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)
