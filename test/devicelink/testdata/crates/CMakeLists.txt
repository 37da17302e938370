cmake_minimum_required(VERSION 3.20)
project(crates LANGUAGES CXX)
set(CMAKE_CUDA_ARCHITECTURES 80 90)
add_subdirectory(app)
