enable_language(CUDA)
add_executable(program main.cu)
ptxlink_add_rust_crate(program ../euclid LINK)
ptxlink_add_rust_crate(program ../squares)
