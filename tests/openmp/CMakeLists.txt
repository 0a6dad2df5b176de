if(NOT TARGET davit-backend-pmca OR NOT TARGET davit-omp)
  return()
endif()

davit_add_test(openmp SOURCES openmp_test.cpp LIBRARIES davit-test-support)

function(add_openmp_program source level)
  cmake_path(GET source STEM name)
  davit_add_program(openmp-${name}-${level} SOURCES programs/${source}
    OUTPUT tests/openmp/${name}-${level} OPTIONS -${level} -fopenmp -fopenmp-version=52
    -Wno-openmp-mapping -Wno-sign-compare
    LIBRARIES m atomic)
  add_dependencies(test-openmp openmp-${name}-${level})
endfunction()

foreach(source worksharing.c tasks.c c_library.c ordinary.cpp)
  add_openmp_program(${source} O0)
  add_openmp_program(${source} O3)
endforeach()
add_openmp_program(on_pes.c O2)
