// Each kernel gives how far its dynamic shared memory is from the alignment that it asks for. Prints 0 0 0 0 0 0.
extern __shared__ __align__(128) char pool[];
extern __shared__ __align__(1024) char pages[];
extern __shared__ char plain[];

__shared__ int common[9];
__device__ unsigned off[6];

// The compiler must not see the address, or it would take the alignment on trust.
__device__ __forceinline__ unsigned past(const void *p, unsigned alignment) {
    unsigned address = __cvta_generic_to_shared(p);
    asm volatile("" : "+r"(address));
    volatile unsigned kept = address;
    return kept % alignment;
}

__device__ __noinline__ unsigned past_pool() { return past(pool, 128); }

#define USE(array) (((volatile int *)array)[threadIdx.x] = 0)

extern "C" __global__ void direct() {
    __shared__ int few[5];
    USE(few);
    off[0] = past(pool, 128);
}

extern "C" __global__ void in_callee() {
    __shared__ int many[50];
    USE(many);
    off[1] = past_pool();
}

extern "C" __global__ void no_statics() { off[2] = past_pool(); }

extern "C" __global__ void with_gaps() {
    __shared__ __align__(64) int first[5], second[5];
    USE(first), USE(second);
    off[3] = past(pages, 1024);
}

extern "C" __global__ void not_its_own() {
    USE(common);
    off[4] = past(pool, 128);
}

extern "C" __global__ void undemanding() {
    __shared__ int few[5];
    USE(few);
    off[5] = past(plain, 16);
}

extern "C" __global__ void sharer() { USE(common); }

int main() {
    for (auto kernel : {direct, in_callee, no_statics, with_gaps, not_its_own, undemanding}) {
        check(cudaLaunchKernel((void *)kernel, 1, 1, nullptr, 64, nullptr));
    }
    unsigned got[6];
    check(cudaMemcpyFromSymbol(got, off, sizeof got));
    std::printf("%u %u %u %u %u %u\n", got[0], got[1], got[2], got[3], got[4], got[5]);
}
