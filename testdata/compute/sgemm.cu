constexpr int BLOCK = 64, DEPTH = 16, PATCH = 4, THREADS = 256;

extern "C" __global__ void __launch_bounds__(THREADS) run(const float *a, const float *b, float *c, int n) {
  __shared__ float a_tile[BLOCK][DEPTH], b_tile[DEPTH][BLOCK];
  int t = threadIdx.y * (BLOCK / PATCH) + threadIdx.x, top = blockIdx.y * BLOCK, left = blockIdx.x * BLOCK;
  int y = threadIdx.y * PATCH, x = threadIdx.x * PATCH;
  float sums[PATCH][PATCH] = {};
  for (int start = 0; start < n; start += DEPTH) {
    for (int pass = 0; pass < BLOCK * DEPTH / THREADS; pass++) {
      int i = pass * THREADS + t;
      a_tile[i / DEPTH][i % DEPTH] = a[(top + i / DEPTH) * n + start + i % DEPTH];
      b_tile[i / BLOCK][i % BLOCK] = b[(start + i / BLOCK) * n + left + i % BLOCK];
    }
    __syncthreads();
    for (int k = 0; k < DEPTH; k++) {
      float column[PATCH], row[PATCH];
      for (int i = 0; i < PATCH; i++) column[i] = a_tile[y + i][k], row[i] = b_tile[k][x + i];
      for (int i = 0; i < PATCH; i++)
        for (int j = 0; j < PATCH; j++) sums[i][j] += column[i] * row[j];
    }
    __syncthreads();
  }
  for (int i = 0; i < PATCH; i++)
    for (int j = 0; j < PATCH; j++) c[(top + y + i) * n + left + x + j] = sums[i][j];
}
