#pragma once

struct Vec { float x, y, z; };
struct Random { unsigned x, y, z, w, count; };
struct Grid { const float *cells; int width, height; };

__device__ Vec add(Vec a, Vec b);
__device__ Vec scale(Vec a, float s);
__device__ float dot(Vec a, Vec b);
__device__ unsigned next(Random &r);
__device__ float uniform(Random &r);
__device__ float at(const Grid &g, int x, int y);
