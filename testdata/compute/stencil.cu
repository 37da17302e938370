extern "C" __global__ void run(const float *grid, float *output, size_t n) {
  size_t x = blockIdx.x * size_t(32) + threadIdx.x, y = blockIdx.y * size_t(8) + threadIdx.y;
  if (x > 0 && y > 0 && x < n - 1 && y < n - 1) {
    size_t i = y * n + x;
    float around = grid[i - 1] + grid[i + 1] + grid[i - n] + grid[i + n];
    output[i] = fmaf(around, 0.125f, grid[i] * 0.5f);
  }
}
