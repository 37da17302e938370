// Small functions that the kernels in callers.cu call from their hot loops.
#include "calls.cuh"

__device__ Vec add(Vec a, Vec b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
__device__ Vec scale(Vec a, float s) { return {a.x * s, a.y * s, a.z * s}; }
__device__ float dot(Vec a, Vec b) { return a.x * b.x + a.y * b.y + a.z * b.z; }

__device__ unsigned next(Random &r) {
    unsigned t = r.x ^ r.x >> 2;
    r.x = r.y, r.y = r.z, r.z = r.w;
    r.w = r.w ^ r.w << 4 ^ t ^ t << 1;
    return r.w + (r.count += 362437);
}

__device__ float uniform(Random &r) { return (next(r) >> 8) * 0x1p-24f; }

__device__ float at(const Grid &g, int x, int y) {
    return g.cells[min(max(y, 0), g.height - 1) * g.width + min(max(x, 0), g.width - 1)];
}
