davit_add_test(smmu-model SOURCES dispatcher_test.cpp ports_test.cpp sharing_test.cpp smmu_test.cpp
  LIBRARIES davit-smmu-study)
