find_program(PYTHON python3 REQUIRED)
add_test(NAME architecture COMMAND ${PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/includes.py)
