# The model is a library of its own, since `davit advise`, the paper figures and tests drive it too.
add_library(davit-smmu STATIC
  bus.cpp cache.cpp context.cpp cpu.cpp dispatcher.cpp dma.cpp parameters.cpp platform.cpp pool.cpp
  port_choice.cpp ports.cpp process.cpp shared_buffer.cpp sharing.cpp sharing_direct.cpp
  sharing_iopt.cpp sharing_pool.cpp smmu.cpp tenants.cpp unit.cpp units.cpp)
target_link_libraries(davit-smmu PUBLIC davit-soc davit-drivers davit-reference ${CMAKE_DL_LIBS})

davit_add_backend(smmu backend.cpp pe_array.cpp pe_translator.cpp)
target_link_libraries(davit-backend-smmu PRIVATE davit-smmu davit-sim)

add_library(davit-smmu-study STATIC study/study.cpp)
target_link_libraries(davit-smmu-study PUBLIC davit-smmu PRIVATE davit davit-settings)

if(DAVIT_BUILD_EXAMPLES)
  find_package(nlohmann_json REQUIRED)
  add_executable(davit-papers-smmu papers/example.cpp papers/figures.cpp papers/hippai.cpp
    papers/main.cpp papers/min.cpp papers/paraskevas.cpp papers/tomoutzoglou.cpp)
  target_link_libraries(davit-papers-smmu PRIVATE davit-smmu-study nlohmann_json::nlohmann_json)
  add_dependencies(davit-papers-smmu davit-backend-smmu
    example-alexnet example-dma_copy example-dog example-sgemm)
  install(TARGETS davit-papers-smmu RUNTIME DESTINATION bin)
endif()
