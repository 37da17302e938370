extern __device__ bool is_happy(unsigned n);

__managed__ unsigned happy;

__global__ void tally() { atomicAdd(&happy, is_happy(blockIdx.x * 1000 + threadIdx.x + 1)); }

// Returns CUDA's error code.
extern "C" int count_happy(unsigned thousands, unsigned *count) {
    tally<<<thousands, 1000>>>();
    cudaDeviceSynchronize();
    if (int error = cudaGetLastError())
        return error;
    *count = happy;
    return 0;
}
