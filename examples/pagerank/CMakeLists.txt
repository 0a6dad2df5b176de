# Only the kernels need davit-c++. The rest may come from any compiler.
add_library(pagerank-input STATIC edge_list.cpp graph.cpp options.cpp)
target_link_libraries(pagerank-input PUBLIC fmt::fmt)
add_library(pagerank-main OBJECT main.cpp)

davit_add_program(pagerank SOURCES rank.cpp OUTPUT examples/pagerank
  LIBRARIES pagerank-main pagerank-input)
set_property(TARGET pagerank PROPERTY INSTALL_RPATH $ORIGIN/../..)
install(TARGETS pagerank RUNTIME DESTINATION lib/davit/examples)
