find_package(nlohmann_json REQUIRED)

# What the service and its clients share.
add_library(davit-service-wire STATIC messages.cpp packet.cpp socket.cpp system.cpp)
target_link_libraries(davit-service-wire PUBLIC fmt::fmt)

add_library(davit-service STATIC
  client.cpp device.cpp events.cpp listener.cpp scheduler.cpp server.cpp status.cpp)
target_link_libraries(davit-service
  PUBLIC davit-service-wire davit-settings Threads::Threads PRIVATE nlohmann_json::nlohmann_json)
# Optimising the JSON library takes far longer than any status takes to write.
set_source_files_properties(status.cpp PROPERTIES COMPILE_OPTIONS -O0)

install(FILES davit.service DESTINATION share/systemd/user)
