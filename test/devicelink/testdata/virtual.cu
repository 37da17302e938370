__device__ Shape *shapes[64];
__managed__ long results[5];

__global__ void make() { shapes[threadIdx.x] = make_shape(threadIdx.x % 2, threadIdx.x); }

// The objects are another kernel's, and the function is one that the host has handed on.
__global__ void use(long (*chosen)(long, long, long)) {
    __shared__ long sums[4];
    int i = threadIdx.x;
    Tally t{};
    for (int n = 0; n <= i % 3; n++) shapes[i]->add_area(t);
    results[0] = block_sum(sums, t.sum + t.calls);
    results[1] = block_sum(sums + 1, i % 2 ? as_named(shapes[i])->letter(i % 6) : 0);
    results[2] = block_sum(sums + 2, twice([&](long x, long y) { return x * t.calls + y; }, i));
    results[3] = block_sum(sums + 3, chosen(i, 2, 3) + operations[i % 2](i, 1, 1) + (chosen == operations[1]));
    delete shapes[i];
    __syncthreads();
    results[4] = destroyed;
}

int main() {
    long (*chosen[2])(long, long, long);
    check(cudaMemcpyFromSymbol(chosen, operations, sizeof chosen));
    make<<<1, 64>>>();
    use<<<1, 64>>>(chosen[1]);
    check(cudaDeviceSynchronize());
    for (long result : results) printf("%ld ", result);
}
