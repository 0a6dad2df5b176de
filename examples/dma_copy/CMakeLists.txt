include(../support/example.cmake)
davit_add_example(example-dma_copy dma_copy SOURCES dma_copy.c)
