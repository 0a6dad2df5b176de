# The model is a library of its own, since `davit advise`, the paper figures and tests drive it too.
add_library(davit-smmu STATIC
  bus.cpp cache.cpp context.cpp cpu.cpp dispatcher.cpp dma.cpp parameters.cpp platform.cpp pool.cpp
  port_choice.cpp ports.cpp process.cpp shared_buffer.cpp sharing.cpp sharing_direct.cpp
  sharing_iopt.cpp sharing_pool.cpp smmu.cpp unit.cpp units.cpp)
target_link_libraries(davit-smmu PUBLIC davit-soc davit-drivers davit-reference ${CMAKE_DL_LIBS})

davit_add_backend(smmu backend.cpp)
target_link_libraries(davit-backend-smmu PRIVATE davit-smmu)
