// What features.cu calls.
struct Counter { int count; short steps[2]; };

__device__ void bump(Counter &c, int by) { c.count += by, c.steps[0]++; }
__device__ Counter *pick(Counter *a, Counter *b, bool first) { return first ? a : b; }
__device__ int factorial(int n) { return n < 2 ? 1 : n * factorial(n - 1); }
__device__ int doubled(int x) { return 2 * x; }

__device__ int *tile() {
    __shared__ int words[2];
    return words;
}
