struct Sums { unsigned long long all; unsigned char odd; };

// Its 2,000 steps make it large. They undo each other.
__device__ __noinline__ Sums tree(unsigned char depth, Sums from) {
    volatile unsigned steps = 0;
#pragma unroll
    for (int i = 0; i < 1000; i++) steps = steps + i, steps = steps - i;
    if (depth == 0) return {from.all + 1 + steps, (unsigned char)(from.odd ^ 1)};
    for (int i = 0; i < 2 + depth % 2; i++) from = tree(depth - 1, from);
    return from;
}

__device__ Sums (*chosen)(unsigned char, Sums) = tree;
__managed__ unsigned long long total;

__global__ void grow() {
    Sums s = chosen(threadIdx.x % 4, {0, 0});
    atomicAdd(&total, s.all + 100 * s.odd);
}

int main() {
    grow<<<1, 64>>>();
    check(cudaDeviceSynchronize());
    printf("%llu\n", total);
}
