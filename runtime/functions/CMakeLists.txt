# A fused multiply-add rounds once, so contraction would make results differ between machines.
add_compile_options(-ffp-contract=off)

add_library(davit-reference STATIC reference/aes.cpp reference/check.cpp reference/kernels.cpp)
