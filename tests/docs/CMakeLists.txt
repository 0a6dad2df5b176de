find_program(PYTHON python3 REQUIRED)
add_test(NAME docs COMMAND ${PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/examples.py ${PROJECT_BINARY_DIR})
set_tests_properties(docs PROPERTIES TIMEOUT 900)
