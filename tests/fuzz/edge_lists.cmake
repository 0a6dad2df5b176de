target_link_libraries(fuzz-edge_lists PRIVATE pagerank-input)
set(runs 500)
