constexpr size_t TILE = 16;

extern "C" __global__ void run(const float *a, float *output, size_t n) {
  const float *b = a + n * n;
  __shared__ float a_tile[TILE][TILE], b_tile[TILE][TILE];
  size_t x = threadIdx.x, y = threadIdx.y;
  size_t column = blockIdx.x * TILE + x, row = blockIdx.y * TILE + y;
  float sum = 0;
  for (size_t tile = 0; tile < n / TILE; tile++) {
    a_tile[y][x] = a[row * n + tile * TILE + x];
    b_tile[y][x] = b[(tile * TILE + y) * n + column];
    __syncthreads();
    for (size_t k = 0; k < TILE; k++) sum = fmaf(a_tile[y][k], b_tile[k][x], sum);
    __syncthreads();
  }
  output[row * n + column] = sum;
}
