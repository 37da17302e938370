__device__ int calls = 100;
__constant__ double scale[2] = {1, 1};

__device__ double mysqrt(double x) {
    atomicAdd(&calls, 1);
    return sqrt(x) * scale[1];
}
