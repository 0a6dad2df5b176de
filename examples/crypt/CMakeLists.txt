include(../support/example.cmake)
davit_add_example(crypt crypt SOURCES crypt.c)
target_compile_definitions(crypt PRIVATE _GNU_SOURCE)
add_dependencies(crypt davit-backend-vfio)
