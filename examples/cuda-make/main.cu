#include <cstdio>
#include <cstdlib>

#include "polynomial.cuh"

__device__ float area;

// The midpoint rule over [0, 1], with one thread for each strip.
__global__ void integrate() {
    float width = 1.0f / blockDim.x;
    atomicAdd(&area, polynomial((threadIdx.x + 0.5f) * width) * width);
}

static void check(cudaError_t error) {
    if (error != cudaSuccess) {
        std::fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(error));
        std::exit(1);
    }
}

int main() {
    float cubic[4] = {4, 3, 2, 1}, result;
    check(cudaMemcpyToSymbol(coefficients, cubic, sizeof cubic));
    integrate<<<1, 1024>>>();
    check(cudaGetLastError());
    check(cudaMemcpyFromSymbol(&result, area, sizeof result));
    std::printf("the area under 4x^3 + 3x^2 + 2x + 1 from 0 to 1 is %.3f\n", result);
}
