#include "polynomial.cuh"

__constant__ float coefficients[4];

__device__ float polynomial(float x) {
    float y = 0;
    for (float c : coefficients)
        y = y * x + c;
    return y;
}
