target_link_libraries(fuzz-service_messages PRIVATE davit-service-wire)
