# Apart from the module, so that the tests can speak the protocol themselves.
add_library(davit-service-client STATIC connection.cpp forks.cpp gaps.cpp heap.cpp staging.cpp)
target_link_libraries(davit-service-client PUBLIC davit-service-wire Threads::Threads)

davit_add_backend(service backend.cpp session.cpp)
target_link_libraries(davit-backend-service PRIVATE davit-service-client)
