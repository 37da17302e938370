#include <cstdio>

#include "squares.h"

extern "C" __device__ unsigned gcd(unsigned a, unsigned b);

__managed__ unsigned values[2] = {1071, 12};

__global__ void reduce() { values[0] = gcd(values[0], 462); }

int main() {
    reduce<<<1, 1>>>();
    if (cudaError_t error = cudaGetLastError()) return std::puts(cudaGetErrorString(error)), 1;
    cudaLibrary_t library;
    cudaKernel_t square;
    unsigned *value = &values[1];
    void *arguments[] = {&value};
    if (cudaLibraryLoadData(&library, squares_image, nullptr, nullptr, 0, nullptr, nullptr, 0) || cudaLibraryGetKernel(&square, library, "square") ||
        cudaLaunchKernel(square, 1, 1, arguments) || cudaDeviceSynchronize())
        return 1;
    std::printf("%u %u\n", values[0], values[1]);
}
