// Shares a function, a variable and a constant with math.cu. Prints "28 103".
extern __device__ double mysqrt(double);
extern __device__ int calls;
extern __constant__ double scale[2];

__device__ double total;
__device__ double (*indirect)(double) = mysqrt;

template <int N> __global__ void roots() {
    double x = threadIdx.x + N;
    atomicAdd(&total, threadIdx.x ? mysqrt(x * x) : indirect(x * x));
    if (scale[0] != 5) total = -1;
}

int main() {
    double factors[2] = {5, 2}, sum;
    int count;
    check(cudaMemcpyToSymbol(scale, factors, sizeof factors));
    roots<3><<<1, 2>>>();
    roots<7><<<1, 1>>>();
    check(cudaGetLastError());
    check(cudaMemcpyFromSymbol(&sum, total, sizeof sum));
    check(cudaMemcpyFromSymbol(&count, calls, sizeof count));
    std::printf("%g %d\n", sum, count);
    return 0; // one test renames main
}
