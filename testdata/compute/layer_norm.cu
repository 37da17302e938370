__device__ static float warp_sum(float x) {
  for (int mask = 16; mask > 0; mask /= 2) x += __shfl_xor_sync(~0u, x, mask);
  return x;
}

extern "C" __global__ void run(const float *input, const float *gain, const float *bias, float *output, int columns) {
  int lane = threadIdx.x, start = (blockIdx.x * blockDim.y + threadIdx.y) * columns;
  const float *row = input + start;
  float sum = 0, squares = 0;
  for (int i = lane; i < columns; i += 32) sum += row[i];
  float mean = warp_sum(sum) / columns;
  for (int i = lane; i < columns; i += 32) squares += (row[i] - mean) * (row[i] - mean);
  float scale = 1 / sqrtf(warp_sum(squares) / columns + 1e-5f);
  for (int i = lane; i < columns; i += 32) output[start + i] = (row[i] - mean) * scale * gain[i] + bias[i];
}
