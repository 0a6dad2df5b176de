add_library(davit-driver OBJECT driver.cpp clang.cpp command.cpp request.cpp)
target_compile_definitions(davit-driver PRIVATE DAVIT_HOST_TRIPLE="${DAVIT_HOST_TRIPLE}"
  DAVIT_LLVM_ROOT="${DAVIT_LLVM_ROOT}" DAVIT_LLVM_VERSION="${DAVIT_LLVM_VERSION}")

add_executable(davit-cc main.cpp)
add_executable(davit-c++ main.cpp)
foreach(driver davit-cc davit-c++)
  target_link_libraries(${driver} PRIVATE davit-driver)
  # ccache knows a compiler by its time stamp, so a new plugin must make a new driver.
  set_property(TARGET ${driver} PROPERTY LINK_DEPENDS $<$<TARGET_EXISTS:davit-plugin>:${DAVIT_PLUGIN}>)
  install(TARGETS ${driver} RUNTIME DESTINATION bin)
endforeach()
target_compile_definitions(davit-cc PRIVATE DAVIT_DRIVER_LANGUAGE=c)
target_compile_definitions(davit-c++ PRIVATE DAVIT_DRIVER_LANGUAGE=cxx)
