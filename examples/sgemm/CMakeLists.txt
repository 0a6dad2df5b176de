include(../support/example.cmake)
davit_add_example(example-sgemm sgemm SOURCES sgemm.c)
