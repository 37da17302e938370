constexpr int THREADS = 256, CHUNK = 4096;

extern "C" __global__ void run(const float *input, int n, float *sums) {
  __shared__ float partial[THREADS];
  int t = threadIdx.x, end = min(n, int(blockIdx.x + 1) * CHUNK);
  float sum = 0;
  for (int i = blockIdx.x * CHUNK + t; i < end; i += THREADS) sum += input[i];
  partial[t] = sum;
  __syncthreads();
  for (int width = THREADS / 2; width > 0; width /= 2) {
    if (t < width) partial[t] += partial[t + width];
    __syncthreads();
  }
  if (t == 0) sums[blockIdx.x] = partial[0];
}
