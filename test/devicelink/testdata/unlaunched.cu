// Kernels that host code names in each way, and some that it does not. Prints 31.
__device__ int total;
extern __device__ double mysqrt(double);

__global__ void plain() { total += 1; }
__global__ void plain_too(double *p) { *p = mysqrt(*p); }
static __global__ void own() { total += 2; }
static __global__ void own_unused() {}
template <int N> __global__ void generic() { total += N; }
extern "C" __global__ void by_address() { total += 8; }
__global__ void child() { total += 16; }
__global__ void parent() { child<<<1, 1>>>(); }

int main() {
    int result;
    plain<<<1, 1>>>();
    own<<<1, 1>>>();
    generic<4><<<1, 1>>>();
    check(cudaLaunchKernel(reinterpret_cast<void *>(by_address), 1, 1, nullptr, 0, nullptr));
    parent<<<1, 1>>>();
    check(cudaGetLastError());
    check(cudaDeviceSynchronize());
    check(cudaMemcpyFromSymbol(&result, total, sizeof result));
    std::printf("%d\n", result);
}
