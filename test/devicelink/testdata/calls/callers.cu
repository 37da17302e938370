// Three kernels whose hot loops call another file. Each thread writes one float, and may read any of a square of them.
#include "calls.cuh"

constexpr int side = 2048;

extern "C" __global__ void structs_by_value(const float *in, float *out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    Vec place = {in[i], 1, 0}, speed = {0, in[i], 1};
    for (int step = 0; step < 200; step++) {
        speed = add(speed, scale(place, -0.01f * rsqrtf(1 + dot(place, place))));
        place = add(place, scale(speed, 0.01f));
    }
    out[i] = dot(place, speed);
}

extern "C" __global__ void state_by_reference(const float *, float *out) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    Random r = {i, 2, 3, 4, 5};
    int inside = 0;
    for (int step = 0; step < 200; step++) {
        float x = uniform(r), y = uniform(r);
        inside += x * x + y * y < 1;
    }
    out[i] = inside + next(r) % 8;
}

extern "C" __global__ void loads_through_a_pointer(const float *in, float *out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    Grid g = {in, side, side};
    float sum = 0;
    for (int dy = -3; dy <= 3; dy++)
        for (int dx = -3; dx <= 3; dx++) sum += at(g, i % side + dx, i / side + dy);
    out[i] = sum;
}
