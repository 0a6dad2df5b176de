add_library(davit-omp SHARED device_memory.cpp launch.cpp routines.cpp shared_buffers.cpp tool.cpp)
set_target_properties(davit-omp PROPERTIES SOVERSION ${PROJECT_VERSION_MAJOR})
set(llvm_libraries ${CMAKE_SYSROOT}${DAVIT_LLVM_ROOT}/lib)
target_link_libraries(davit-omp PRIVATE davit $<TARGET_NAME_IF_EXISTS:davit-binding> ${CMAKE_DL_LIBS}
  -L${llvm_libraries} -lomp -lomptarget)
foreach(library omp omptarget)
  execute_process(COMMAND ${DAVIT_LLVM_ROOT}/bin/llvm-objdump -p ${llvm_libraries}/lib${library}.so
    OUTPUT_VARIABLE headers COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCH "SONAME +([^\n]+)" match "${headers}")
  string(TOUPPER DAVIT_LIB${library} macro)
  target_compile_definitions(davit-omp PRIVATE ${macro}="${CMAKE_MATCH_1}")
endforeach()
# libomptarget is never unloaded, and keeps pointers to our functions.
target_link_options(davit-omp PRIVATE -Wl,-z,nodelete -Wl,-rpath,${DAVIT_LLVM_ROOT}/lib)
install(TARGETS davit-omp LIBRARY DESTINATION lib)
