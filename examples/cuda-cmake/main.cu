#include <cstdio>

extern __device__ bool is_prime(unsigned n);

__device__ unsigned found;

__global__ void count_primes() {
    if (is_prime(blockIdx.x * blockDim.x + threadIdx.x))
        atomicAdd(&found, 1);
}

int main() {
    unsigned count;
    count_primes<<<4000, 250>>>();
    cudaError_t error = cudaGetLastError();
    if (error == cudaSuccess)
        error = cudaMemcpyFromSymbol(&count, found, sizeof count);
    if (error != cudaSuccess) {
        std::fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(error));
        return 1;
    }
    std::printf("%u primes are below a million\n", count);
}
