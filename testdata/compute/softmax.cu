constexpr int THREADS = 256;

template <class Combine> __device__ static float block_reduce(float x, Combine combine) {
  __shared__ float partial[THREADS / 32];
  for (int mask = 16; mask > 0; mask /= 2) x = combine(x, __shfl_xor_sync(~0u, x, mask));
  if (threadIdx.x % 32 == 0) partial[threadIdx.x / 32] = x;
  __syncthreads();
  x = partial[0];
  for (int warp = 1; warp < THREADS / 32; warp++) x = combine(x, partial[warp]);
  __syncthreads();
  return x;
}

extern "C" __global__ void run(const float *input, float *output, int columns) {
  int t = threadIdx.x, start = blockIdx.x * columns;
  const float *row = input + start;
  float most = -INFINITY, sum = 0;
  for (int i = t; i < columns; i += THREADS) most = fmaxf(most, row[i]);
  most = block_reduce(most, [](float a, float b) { return fmaxf(a, b); });
  for (int i = t; i < columns; i += THREADS) sum += expf(row[i] - most);
  float scale = 1 / block_reduce(sum, [](float a, float b) { return a + b; });
  for (int i = t; i < columns; i += THREADS) output[start + i] = expf(row[i] - most) * scale;
}
