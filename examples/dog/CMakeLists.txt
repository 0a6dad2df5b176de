include(../support/example.cmake)
davit_add_example(example-dog dog SOURCES dog.c)
