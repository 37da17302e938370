#include <cuda_fp16.h>

__device__ static float block_sum(float x) {
  __shared__ float partial[32];
  for (int mask = 16; mask > 0; mask /= 2) x += __shfl_xor_sync(~0u, x, mask);
  if (threadIdx.x % 32 == 0) partial[threadIdx.x / 32] = x;
  __syncthreads();
  float sum = 0;
  for (int warp = 0; warp < blockDim.x / 32; warp++) sum += partial[warp];
  return sum;
}

extern "C" __global__ void run(const half *input, const half *gain, half *output, int columns) {
  int start = blockIdx.x * columns;
  float squares = 0;
  for (int i = threadIdx.x; i < columns; i += blockDim.x) {
    float x = input[start + i];
    squares += x * x;
  }
  float scale = 1 / sqrtf(block_sum(squares) / columns + 1e-5f);
  for (int i = threadIdx.x; i < columns; i += blockDim.x) output[start + i] = float(input[start + i]) * scale * float(gain[i]);
}
