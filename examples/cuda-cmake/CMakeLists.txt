# Nothing here names ptxlink:
#   ptxlink setup ~/ptxlink
#   cmake -B build -DCMAKE_PROJECT_INCLUDE=$HOME/ptxlink/ptxlink.cmake && cmake --build build && build/primes
cmake_minimum_required(VERSION 3.20)
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
  set(CMAKE_CUDA_ARCHITECTURES 80 90)
endif()
project(primes LANGUAGES CXX CUDA)

set(CMAKE_CUDA_SEPARABLE_COMPILATION ON)

add_library(arithmetic STATIC is_prime.cu)
add_executable(primes main.cu)
target_link_libraries(primes PRIVATE arithmetic)
