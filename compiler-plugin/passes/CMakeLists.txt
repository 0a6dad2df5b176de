file(GLOB sources CONFIGURE_DEPENDS *.cpp)

# LLVM's symbols come from the compiler that loads the plugin, so nothing is linked.
add_library(davit-plugin MODULE ${sources})
set_target_properties(davit-plugin PROPERTIES
  PREFIX "" OUTPUT_NAME plugin LIBRARY_OUTPUT_DIRECTORY ${DAVIT_MODULE_DIR}
  EXPORT_COMPILE_COMMANDS OFF)
target_precompile_headers(davit-plugin PRIVATE llvm.hpp)
target_link_options(davit-plugin PRIVATE -fno-sanitize=all)
install(TARGETS davit-plugin LIBRARY DESTINATION lib/davit)

# Never built: it gives editors and clang-tidy commands that need no precompiled header.
add_library(davit-plugin-commands OBJECT EXCLUDE_FROM_ALL ${sources})

foreach(target davit-plugin davit-plugin-commands)
  target_include_directories(${target} SYSTEM PRIVATE ${DAVIT_LLVM_ROOT}/include)
  # The time goes into LLVM's own code, so more optimisation here only slows the build.
  target_compile_options(${target} PRIVATE -O1 -fno-exceptions -fno-sanitize=all)
  target_compile_definitions(${target} PRIVATE NDEBUG)
endforeach()
