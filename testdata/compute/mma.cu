constexpr int TILES = 4;

__device__ static float4 mma(uint4 a, uint2 b, float4 c) {
  asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
      : "+f"(c.x), "+f"(c.y), "+f"(c.z), "+f"(c.w)
      : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b.x), "r"(b.y));
  return c;
}

extern "C" __global__ void run(const uint4 *a, const uint2 *b, float4 *c, int n) {
  int lane = threadIdx.x, steps = n / 16;
  int row = blockIdx.y * blockDim.y + threadIdx.y, first = blockIdx.x * TILES;
  float4 sums[TILES] = {};
  for (int k = 0; k < steps; k++) {
    uint4 left = a[(row * steps + k) * 32 + lane];
    for (int j = 0; j < TILES; j++) sums[j] = mma(left, b[((first + j) * steps + k) * 32 + lane], sums[j]);
  }
  for (int j = 0; j < TILES; j++) c[(row * (n / 8) + first + j) * 32 + lane] = sums[j];
}
