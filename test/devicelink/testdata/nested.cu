// Dynamic parallelism. Prints 10.
extern __device__ double mysqrt(double);

__device__ int sum;

__global__ void child(int n) { atomicAdd(&sum, int(mysqrt(n * n))); }
__global__ void parent() { child<<<1, 1>>>(threadIdx.x + 1); }

int main() {
    int result;
    parent<<<1, 4>>>();
    check(cudaGetLastError());
    check(cudaDeviceSynchronize());
    check(cudaMemcpyFromSymbol(&result, sum, sizeof result));
    std::printf("%d\n", result);
}
