// Calls into mixed.rs, and is called from it.
extern "C" __device__ unsigned rust_collatz(unsigned long long n);

extern "C" __device__ unsigned long long cuda_scale(unsigned x, double factor) {
    return (unsigned long long)(x * factor) << 32 | x;
}

extern "C" __global__ void cuda_calls_rust(unsigned long long *out) {
    out[threadIdx.x] = rust_collatz(threadIdx.x);
}
