# cmake -B build && cmake --build build && build/primes
cmake_minimum_required(VERSION 3.20)
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
  set(CMAKE_CUDA_ARCHITECTURES 80 90)
endif()
project(primes LANGUAGES CXX CUDA)

# ptxlink takes nvcc's flags, so it can stand in CMake's own device-link rules.
find_program(PTXLINK ptxlink REQUIRED)
set(CMAKE_CUDA_DEVICE_LINK_LIBRARY
    "\"${PTXLINK}\" -dlink <LANGUAGE_COMPILE_FLAGS> <LINK_FLAGS> <OBJECTS> -o <TARGET> <LINK_LIBRARIES>")
set(CMAKE_CUDA_DEVICE_LINK_EXECUTABLE "${CMAKE_CUDA_DEVICE_LINK_LIBRARY}")
set(CMAKE_CUDA_SEPARABLE_COMPILATION ON)

add_library(arithmetic STATIC is_prime.cu)
add_executable(primes main.cu)
target_link_libraries(primes PRIVATE arithmetic)
