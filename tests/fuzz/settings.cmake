target_link_libraries(fuzz-settings PRIVATE davit-settings davit)
set(runs 500)
