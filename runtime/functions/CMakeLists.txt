pkg_check_modules(OPENBLAS REQUIRED IMPORTED_TARGET openblas)
pkg_check_modules(CRYPTO REQUIRED IMPORTED_TARGET libcrypto>=3)

# A fused multiply-add rounds once, so contraction would make results differ between machines.
add_compile_options(-ffp-contract=off)

add_library(davit-reference STATIC reference/aes.cpp reference/check.cpp reference/kernels.cpp)

add_library(davit-functions-software OBJECT software/blur.cpp software/hessian.cpp
  software/integral.cpp software/layers.cpp software/libraries.cpp software/match.cpp
  software/threads.cpp)
# Wide vectors pass only between functions that are inlined, so their ABI does not matter.
target_compile_options(davit-functions-software PRIVATE -Wno-psabi)
target_link_libraries(davit-functions-software
  PUBLIC davit-reference PkgConfig::OPENBLAS PkgConfig::CRYPTO Threads::Threads)

set(device_sources device/entries.cpp device/features.cpp device/images.cpp device/products.cpp)
davit_compile_with_plugin(SOURCES ${device_sources})
set_property(SOURCE ${device_sources} APPEND PROPERTY COMPILE_OPTIONS -fopenmp)

add_library(davit-functions SHARED api.cpp ${device_sources})
target_link_libraries(davit-functions PUBLIC davit PRIVATE davit-functions-software)
# The registry and the thread pool keep pointers to this code.
target_link_options(davit-functions PRIVATE -fopenmp LINKER:-z,nodelete
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(davit-functions PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

install(TARGETS davit-functions LIBRARY DESTINATION lib)
