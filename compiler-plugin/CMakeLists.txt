davit_add_subdirectories(*)
