extern __device__ bool inside(int x, int y, int radius);

__managed__ int points;

__global__ void count_row(int radius) {
    for (int x = (int)threadIdx.x - radius; x <= radius; x += blockDim.x)
        atomicAdd(&points, inside(x, (int)blockIdx.x - radius, radius));
}

// Returns -1 if the GPU fails.
int count_points(int radius) {
    count_row<<<2 * radius + 1, 256>>>(radius);
    return cudaGetLastError() || cudaDeviceSynchronize() ? -1 : points;
}
