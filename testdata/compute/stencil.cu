extern "C" __global__ void __launch_bounds__(256) run(const float *grid, float *output, int n) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x > 0 && y > 0 && x < n - 1 && y < n - 1) {
    int i = y * n + x;
    float around = grid[i - 1] + grid[i + 1] + grid[i - n] + grid[i + n];
    output[i] = around * 0.125f + grid[i] * 0.5f;
  }
}
