constexpr float RATE = 0.02f, VOLATILITY = 0.3f;

__device__ static float normal_below(float d) {
  float k = 1 / (1 + 0.2316419f * fabsf(d));
  float series = k * (0.31938154f + k * (-0.35656378f + k * (1.7814779f + k * (-1.8212559f + k * 1.3302745f))));
  float tail = 0.3989423f * expf(-0.5f * d * d) * series;
  return d > 0 ? 1 - tail : tail;
}

extern "C" __global__ void run(const float3 *contracts, float *prices, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float spot = contracts[i].x + 0.5f, strike = contracts[i].y + 0.5f, years = contracts[i].z + 0.25f;
  float spread = VOLATILITY * sqrtf(years);
  float d = (logf(spot / strike) + (RATE + 0.5f * VOLATILITY * VOLATILITY) * years) / spread;
  prices[i] = spot * normal_below(d) - strike * expf(-RATE * years) * normal_below(d - spread);
}
