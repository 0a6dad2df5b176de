include(../support/example.cmake)
davit_add_example(example-alexnet alexnet SOURCES alexnet.c LIBRARIES m)
