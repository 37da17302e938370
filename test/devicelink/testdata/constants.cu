__constant__ char letters[3] = {1, 2, 3};
__constant__ int first[2] = {10, 20};
__constant__ int second[2] = {30, 40};
__constant__ double halves[5] = {0.5, 1.5, 2.5, 3.5, 4.5};
__managed__ int results[3] = {1};

__global__ void one() { results[1] = second[1] + letters[results[0]]; }
__global__ void other() { results[2] = first[results[0]] + 2 * halves[4]; }
#ifdef NESTED
__global__ void parent() { other<<<1, 1>>>(); }
#else
#define parent other
#endif

int main() {
    int changed = 50;
    check(cudaMemcpyToSymbol(second, &changed, sizeof changed, sizeof changed));
    one<<<1, 1>>>();
    parent<<<1, 1>>>();
    check(cudaDeviceSynchronize());
    printf("%d %d\n", results[1], results[2]);
}
