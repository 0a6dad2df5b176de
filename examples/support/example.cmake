# Builds examples/NAME as `target`, for a program that calls standard functions only, so that any
# compiler will do.
function(davit_add_example target name)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${target} ${arg_SOURCES})
  target_link_libraries(${target} PRIVATE davit-functions ${arg_LIBRARIES})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name}
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples INSTALL_RPATH $ORIGIN/../..)
  install(TARGETS ${target} RUNTIME DESTINATION lib/davit/examples)
endfunction()
