pkg_search_module(STARPU REQUIRED IMPORTED_TARGET starpu-1.4 starpu-1.3)
find_package(OpenCL REQUIRED)

davit_compile_with_plugin(SOURCES portable.c)
set(offload -fopenmp -fopenmp-targets=${DAVIT_HOST_TRIPLE})
set_source_files_properties(target.c PROPERTIES COMPILE_OPTIONS "${offload}")

add_executable(bench-launch main.cpp peers.cpp portable.c target.c)
set_target_properties(bench-launch PROPERTIES OUTPUT_NAME launch
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench BUILD_RPATH ${DAVIT_LLVM_ROOT}/lib)
target_link_options(bench-launch PRIVATE ${offload})
target_link_libraries(bench-launch PRIVATE
  davit davit-test-support fmt::fmt PkgConfig::STARPU OpenCL::OpenCL)
add_dependencies(bench-launch davit-plugin core-steady-state)
