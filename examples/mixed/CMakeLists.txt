#   ptxlink setup ~/ptxlink
#   cmake -B build -DCMAKE_PROJECT_INCLUDE=$HOME/ptxlink/ptxlink.cmake && cmake --build build && build/orbits
cmake_minimum_required(VERSION 3.20)
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
  set(CMAKE_CUDA_ARCHITECTURES 80 90)
endif()
project(orbits LANGUAGES CUDA)

add_executable(orbits main.cu)
ptxlink_add_rust_crate(orbits physics LINK LINK_FLAGS --fmad=true)
