extern "C" __global__ void run(const float4 *bodies, float3 *output, size_t n) {
  size_t i = blockIdx.x * size_t(128) + threadIdx.x;
  if (i >= n) return;
  float4 own = bodies[i];
  float3 pull = {0, 0, 0};
  for (size_t j = 0; j < n; j++) {
    float4 other = bodies[j];
    float x = other.x - own.x, y = other.y - own.y, z = other.z - own.z;
    float squared = fmaf(z, z, fmaf(y, y, fmaf(x, x, 0.01f)));
    float strength = other.w / (squared * sqrtf(squared));
    pull = {fmaf(x, strength, pull.x), fmaf(y, strength, pull.y), fmaf(z, strength, pull.z)};
  }
  output[i] = pull;
}
