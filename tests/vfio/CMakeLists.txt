davit_add_test(vfio SOURCES checks_test.cpp engine_test.cpp memory_test.cpp
  LIBRARIES davit-vfio davit-test-support)
