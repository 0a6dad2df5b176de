if(TARGET pagerank)
  davit_add_test(pagerank SOURCES edge_list_test.cpp pagerank_test.cpp
    LIBRARIES davit-test-support pagerank-input)
  add_dependencies(test-pagerank pagerank)
endif()
