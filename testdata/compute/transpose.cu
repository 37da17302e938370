constexpr int TILE = 32, ROWS = 8;

extern "C" __global__ void run(const float *input, float *output, int n) {
  __shared__ float tile[TILE][TILE + 1];
  int x = threadIdx.x, y = threadIdx.y, left = blockIdx.x * TILE, top = blockIdx.y * TILE;
  for (int j = 0; j < TILE; j += ROWS) tile[y + j][x] = input[(top + y + j) * n + left + x];
  __syncthreads();
  for (int j = 0; j < TILE; j += ROWS) output[(left + y + j) * n + top + x] = tile[x][y + j];
}
