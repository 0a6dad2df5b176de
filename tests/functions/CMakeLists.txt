include(opencv.cmake)

davit_add_test(functions
  SOURCES bad_input.cpp large.cpp oracles.cpp shapes.cpp ../conformance/standard_functions.cpp
  LIBRARIES davit-functions davit-reference davit-opencv)
set_tests_properties(functions PROPERTIES ENVIRONMENT "DAVIT_BACKEND=host;OMP_NUM_THREADS=3")

# Runs the cases that `filter` selects again, with the remaining arguments as their environment.
function(run_again name filter)
  add_test(NAME functions-${name} COMMAND test-functions ${filter})
  set_tests_properties(functions-${name} PROPERTIES ENVIRONMENT "${ARGN}" TIMEOUT 900)
endfunction()
run_again(narrow-vectors * DAVIT_BACKEND=host DAVIT_NO_AVX2=1 OMP_NUM_THREADS=1)

# With no fallback, these prove that the PEs did the work.
add_dependencies(test-functions davit-backend-pmca)
set(on_pes "[functions]~AES*,[shapes]" DAVIT_BACKEND=pmca DAVIT_FALLBACK=never)
run_again(pmca ${on_pes})
run_again(pmca-paper ${on_pes} DAVIT_CONFIG=paper-2017)
run_again(pmca-one-pe ${on_pes} DAVIT_SET=pmca.pes=1)
run_again(pmca-clusters ${on_pes} DAVIT_SET=pmca.clusters=3,pmca.pes=5,sim.quantum=64)
run_again(pmca-small ${on_pes} DAVIT_SET=pmca.l1=16KiB,rab.slices=8)

if(TARGET mar)
  davit_add_test(examples SOURCES examples.cpp LIBRARIES davit-test-support)
  add_dependencies(test-examples crypt example-alexnet)

  davit_add_test(mar SOURCES mar.cpp LIBRARIES davit-test-support davit-opencv PkgConfig::STB)
  add_dependencies(test-mar mar davit-backend-pmca)
  add_test(NAME photographs
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/photographs.sh ${PROJECT_BINARY_DIR}/tests/photographs)
  set_tests_properties(photographs PROPERTIES FIXTURES_SETUP photographs)
  set_tests_properties(mar PROPERTIES FIXTURES_REQUIRED photographs)
endif()
