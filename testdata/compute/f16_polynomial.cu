#include <cuda_fp16.h>

extern "C" __global__ void run(const half2 *input, half2 *output, int n) {
  const float coefficients[] = {0.125f, -0.14f, 0.17f, -0.2f, 0.25f, -0.33f, 0.5f, 0.75f};
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  half2 x = input[i], sum = __float2half2_rn(0);
  for (int point = 0; point < 16; point++) {
    half2 value = __float2half2_rn(-0.11f);
    for (float c : coefficients) value = value * x + __float2half2_rn(c);
    sum = sum + value;
    x = x * __float2half2_rn(0.9375f);
  }
  output[i] = sum;
}
