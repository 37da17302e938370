// Compiled twice, once with -DSECOND. nvcc numbers the tables of inline functions through each file, and the
// second has one more before them. So Part's $1 is mass in the first, and id in the second. Prints "-2 20 -3 30 7".
#ifndef MASS
#define MASS int
#endif
#ifndef INLINING
#define INLINING
#endif

#ifdef SECOND
struct Other {
    int n[4] = {5, 6, 7, 8};
    __device__ Other() {}
};
__device__ int other(int i) {
    Other o;
    return o.n[i & 3];
}
#endif

struct Part {
    int id[4] = {-1, -2, -3, -4};
    MASS mass[4] = {10, 20, 30, 40};
    // Tables of zeros have no initialiser in PTX. Part's $3 is many in the first, and few in the second.
    int few[4] = {0, 0, 0, 0};
    int many[64] = {};
    __device__ INLINING Part() {}
};

// A variable of the user's, which has a name like a table's and exists once.
inline __device__ int launches$1 = 5;

#ifdef SECOND
extern "C" __global__ void second(int *out, int i) {
#else
extern "C" __global__ void first(int *out, int i) {
#endif
    Part part;
    out[0] = part.id[i & 3] + part.few[i & 3];
    out[1] = part.mass[i & 3] + part.many[~i & 63];
    out[2] = ++launches$1;
}

#ifndef SECOND
extern "C" __global__ void second(int *out, int i);

int main() {
    int *out;
    check(cudaMallocManaged(&out, 6 * sizeof *out));
    first<<<1, 1>>>(out, 1);
    second<<<1, 1>>>(out + 3, 2);
    check(cudaGetLastError());
    check(cudaDeviceSynchronize());
    std::printf("%d %d %d %d %d\n", out[0], out[1], out[3], out[4], out[5]);
}
#endif
