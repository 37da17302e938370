#include "search.h"

#include "divisors.cuh"

__device__ unsigned found;

__global__ void search(unsigned limit) {
    unsigned n = blockIdx.x * blockDim.x + threadIdx.x, partner = divisor_sum(n);
    if (n < limit && partner > n && divisor_sum(partner) == n)
        atomicAdd(&found, 1);
}

const char *count_amicable(unsigned limit, unsigned *pairs) {
    search<<<limit / 128 + 1, 128>>>(limit);
    cudaError_t status = cudaGetLastError();
    status = status ? status : cudaMemcpyFromSymbol(pairs, found, sizeof found);
    return status ? cudaGetErrorString(status) : nullptr;
}
