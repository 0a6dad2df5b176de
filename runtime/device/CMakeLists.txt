target_sources(davit PRIVATE ${CMAKE_CURRENT_SOURCE_DIR}/device.cpp)
