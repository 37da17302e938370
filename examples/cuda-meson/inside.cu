__device__ bool inside(int x, int y, int radius) { return x * x + y * y <= radius * radius; }
