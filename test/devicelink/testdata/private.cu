// Prints "7 9".
static __device__ int hidden;
__device__ int only_for_the_host = 9;

static __global__ void hide(int n) { hidden = n; }

int main() {
    int a, b;
    hide<<<1, 1>>>(7);
    check(cudaGetLastError());
    check(cudaMemcpyFromSymbol(&a, hidden, sizeof a));
    check(cudaMemcpyFromSymbol(&b, only_for_the_host, sizeof b));
    std::printf("%d %d\n", a, b);
}
