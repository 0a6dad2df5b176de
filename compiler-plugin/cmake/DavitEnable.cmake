cmake_policy(VERSION 3.21...3.25)

# Has the drivers in the folder `bin` compile and link `target`, with the further flags ARGN.
#
# They run as launchers, in place of the project's compiler. So the project may be configured with
# GCC or any Clang, and what Davit adds to a command line is written in one place, the driver.
function(_davit_use_drivers target bin)
  foreach(step COMPILER LINKER)
    foreach(language C CXX)
      set(driver ${bin}/davit-cc)
      if(language STREQUAL CXX)
        set(driver ${bin}/davit-c++)
      endif()
      # The project's own launcher, such as ccache, then runs Clang.
      get_property(words TARGET ${target} PROPERTY ${language}_${step}_LAUNCHER)
      if(--davit-in-place-of IN_LIST words)
        list(FILTER words INCLUDE REGEX "^--davit-launcher=")
      else()
        list(TRANSFORM words PREPEND --davit-launcher=)
      endif()
      set_property(TARGET ${target} PROPERTY ${language}_${step}_LAUNCHER
        ${driver} ${ARGN} ${words} --davit-in-place-of)
    endforeach()
  endforeach()
  # The driver adds this too, but editors and linters see only the compilation database.
  target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:C,CXX>:-fopenmp>)
  # Scanning uses flags of the project's own compiler.
  set_property(TARGET ${target} PROPERTY CXX_SCAN_FOR_MODULES OFF)
endfunction()
