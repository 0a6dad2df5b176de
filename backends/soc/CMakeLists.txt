file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(davit-soc STATIC ${sources})
