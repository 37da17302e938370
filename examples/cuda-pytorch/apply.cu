extern __device__ float curve(float x);

__global__ void each(float *values, long count) {
    for (long i = threadIdx.x; i < count; i += blockDim.x)
        values[i] = curve(values[i]);
}

void launch(float *values, long count) { each<<<1, 512>>>(values, count); }
