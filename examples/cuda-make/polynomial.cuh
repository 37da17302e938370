#pragma once

// The coefficients of a cubic, highest power first.
extern __constant__ float coefficients[4];

__device__ float polynomial(float x);
