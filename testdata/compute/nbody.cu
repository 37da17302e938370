extern "C" __global__ void run(const float4 *bodies, float3 *output, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float4 own = bodies[i];
  float3 pull = {0, 0, 0};
  for (int j = 0; j < n; j++) {
    float4 other = bodies[j];
    float x = other.x - own.x, y = other.y - own.y, z = other.z - own.z;
    float inverse = rsqrtf(0.01f + x * x + y * y + z * z);
    float strength = other.w * inverse * inverse * inverse;
    pull.x += x * strength, pull.y += y * strength, pull.z += z * strength;
  }
  output[i] = pull;
}
