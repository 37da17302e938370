extern "C" __global__ void run(const float *input, float *output, size_t n) {
  __shared__ float partial[256];
  size_t t = threadIdx.x, first = blockIdx.x * size_t(4096) + t;
  float sum = 0;
  for (size_t step = 0; step < 16; step++) {
    size_t i = first + step * 256;
    sum += i < n ? input[i] : 0.0f;
  }
  partial[t] = sum;
  for (size_t width = 128; width > 0; width /= 2) {
    __syncthreads();
    sum = partial[t] + partial[t ^ width];
    __syncthreads();
    partial[t] = sum;
  }
  if (t == 0) output[blockIdx.x] = partial[0];
}
