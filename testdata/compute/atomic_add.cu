constexpr int BINS = 1 << 16;

extern "C" __global__ void run(const unsigned *keys, const float *values, float *sums, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) atomicAdd(&sums[keys[i] % BINS], values[i]);
}
