target_link_libraries(fuzz-reports PRIVATE davit-results)
set(runs 2000)
