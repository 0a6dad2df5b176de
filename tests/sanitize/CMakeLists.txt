if(DAVIT_HOST_BUILD OR DAVIT_SANITIZE)
  return()
endif()

davit_add_test(sanitized-programs SOURCES programs_test.cpp LIBRARIES davit-test-support)

function(add_sanitized kind sanitizers)
  davit_add_program(sanitized-${kind} SOURCES program.c OUTPUT tests/sanitized-${kind}
    OPTIONS -fsanitize=${sanitizers})
  target_link_options(sanitized-${kind} PRIVATE -fsanitize=${sanitizers})
  add_dependencies(test-sanitized-programs sanitized-${kind} davit-backend-smmu)

  # This builds Davit itself with them, and runs tests there.
  add_test(NAME sanitize-${kind} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run.sh ${PROJECT_BINARY_DIR} ${kind})
  set_tests_properties(sanitize-${kind} PROPERTIES LABELS sanitize TIMEOUT 2400 COST 900)
endfunction()

add_sanitized(address address,undefined)
add_sanitized(thread thread)
