// What must work alike with and without inlining across files. Prints "3 6 15 10 4 5".
struct Counter { int count; short steps[2]; };

__device__ void bump(Counter &c, int by);
__device__ Counter *pick(Counter *a, Counter *b, bool first);
__device__ int factorial(int n);
__device__ int *tile();
__device__ int doubled(int x);

static __device__ int set_by_the_host;
static __device__ int never_used;
__managed__ int results[5];

namespace {
__global__ void run(int n, int (*f)(int)) {
    Counter kept = {0, {0, 0}};
    for (int i = 0; i < n; i++) bump(kept, i);
    results[0] = kept.count * kept.steps[0] / n;
    results[1] = factorial(n);
    tile()[threadIdx.x] = 7 + threadIdx.x;
    __syncthreads();
    results[2] = tile()[0] + tile()[1];
    results[3] = f(set_by_the_host);
}

// The choice between two addresses keeps both in memory.
__global__ void escape(int n) {
    Counter a = {1, {0, 0}}, b = {2, {0, 0}};
    bump(*pick(&a, &b, n > 2), n);
    results[4] = a.count * (b.count - 1);
}
}

__device__ int (*address)(int) = doubled;

int main() {
    int five = 5, back, (*f)(int);
    check(cudaMemcpyToSymbol(set_by_the_host, &five, sizeof five));
    check(cudaMemcpyToSymbol(never_used, &five, sizeof five));
    check(cudaMemcpyFromSymbol(&f, address, sizeof f));
    run<<<1, 2>>>(3, f);
    escape<<<1, 1>>>(3);
    check(cudaDeviceSynchronize());
    check(cudaMemcpyFromSymbol(&back, never_used, sizeof back));
    std::printf("%d %d %d %d %d %d\n", results[0], results[1], results[2], results[3], results[4], back);
}
