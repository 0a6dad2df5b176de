target_link_libraries(fuzz-job_packets PRIVATE davit-smmu)
set(runs 500)
