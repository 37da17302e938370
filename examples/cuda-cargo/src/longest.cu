extern __device__ unsigned collatz_steps(unsigned long long n);

__device__ unsigned most;

__global__ void search(unsigned limit) {
    unsigned n = blockIdx.x * blockDim.x + threadIdx.x;
    if (n < limit)
        atomicMax(&most, collatz_steps(n));
}

// Returns null, or what went wrong.
extern "C" const char *longest_collatz(unsigned limit, unsigned *steps) {
    search<<<(limit + 255) / 256, 256>>>(limit);
    cudaError_t error = cudaGetLastError();
    if (error == cudaSuccess)
        error = cudaMemcpyFromSymbol(steps, most, sizeof *steps);
    return error == cudaSuccess ? nullptr : cudaGetErrorString(error);
}
