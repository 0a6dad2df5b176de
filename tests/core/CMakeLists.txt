set(mocks ${PROJECT_BINARY_DIR}/tests/mocks)

function(add_mock target folder name)
  add_library(${target} MODULE mock.cpp)
  set_target_properties(${target} PROPERTIES
    PREFIX "" OUTPUT_NAME davit-${name} LIBRARY_OUTPUT_DIRECTORY ${folder})
  target_compile_options(${target} PRIVATE -O0 ${ARGN})
  if(ARGN)
    set_target_properties(${target} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  endif()
endfunction()

add_mock(mock ${mocks} mock)
add_mock(mock-future ${mocks}/variants future -DMOCK_ABI=99)
add_mock(mock-hardware ${mocks}/variants mock -DMOCK_KIND=DAVIT_IS_HARDWARE)

add_executable(core-probe probe.cpp)
set_target_properties(core-probe PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
target_compile_options(core-probe PRIVATE -O0)
target_link_libraries(core-probe PRIVATE davit)

davit_add_test(core SOURCES calls.cpp configuration.cpp process.cpp queues.cpp
  LIBRARIES davit davit-test-support)
target_compile_definitions(test-core PRIVATE MOCK_FOLDER="${mocks}")
add_dependencies(test-core mock mock-future mock-hardware core-probe davit-command)

if(TARGET example-backend)
  set_property(SOURCE process.cpp APPEND PROPERTY
    COMPILE_DEFINITIONS EXAMPLE_BACKEND="$<TARGET_FILE:example-backend>")
  add_dependencies(test-core example-backend)
endif()

# A sanitizer must own the allocator, and must be in the program that loads the library.
if(NOT DAVIT_SANITIZE)
  add_executable(core-steady-state steady_state.cpp)
  set_target_properties(core-steady-state PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  target_link_libraries(core-steady-state PRIVATE davit)
  find_program(PYTHON python3 REQUIRED)
  set_property(SOURCE process.cpp APPEND PROPERTY
    COMPILE_DEFINITIONS HAS_STEADY_STATE PYTHON="${PYTHON}")
  add_dependencies(test-core core-steady-state davit-functions)
endif()

# The queue tests again, with the threaded part of the core compiled into them as one file.
if(NOT DAVIT_SANITIZE AND NOT CMAKE_CROSSCOMPILING)
  add_mock(mock-tsan ${mocks}/tsan mock -fsanitize=thread -gline-tables-only)
  get_target_property(folder davit-core SOURCE_DIR)
  get_target_property(sources davit-core SOURCES)
  list(TRANSFORM sources PREPEND ${folder}/)
  davit_add_test(tsan SOURCES ${sources} queues.cpp LIBRARIES davit-formats davit-backend-host)
  set_source_files_properties(queues.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  set_target_properties(test-tsan PROPERTIES
    UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0 EXPORT_COMPILE_COMMANDS OFF)
  target_compile_definitions(test-tsan PRIVATE
    MOCK_FOLDER="${mocks}/tsan" DAVIT_VERSION="${PROJECT_VERSION}")
  # In one file, the local names of one source hide the private names of another.
  target_compile_options(test-tsan PRIVATE -fsanitize=thread -gline-tables-only -Wno-shadow)
  target_link_options(test-tsan PRIVATE -fsanitize=thread)
  add_dependencies(test-tsan mock-tsan)
  set_tests_properties(tsan PROPERTIES ENVIRONMENT TSAN_OPTIONS=halt_on_error=1)
endif()
