#include <cstdio>
#include <cstdlib>

static void check(cudaError_t error) {
    if (error != cudaSuccess) {
        std::printf("CUDA: %s\n", cudaGetErrorString(error));
        std::exit(1);
    }
}
