constexpr int THREADS = 256;

__device__ static unsigned warp_scan(unsigned x, int lane) {
  for (int distance = 1; distance < 32; distance *= 2) {
    unsigned below = __shfl_up_sync(~0u, x, distance);
    if (lane >= distance) x += below;
  }
  return x;
}

extern "C" __global__ void run(const unsigned *input, unsigned *output, int n) {
  __shared__ unsigned totals[THREADS / 32];
  int i = blockIdx.x * blockDim.x + threadIdx.x, lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  unsigned sum = warp_scan(i < n ? input[i] : 0, lane);
  if (lane == 31) totals[warp] = sum;
  __syncthreads();
  if (warp == 0) {
    unsigned total = warp_scan(lane < THREADS / 32 ? totals[lane] : 0, lane);
    if (lane < THREADS / 32) totals[lane] = total;
  }
  __syncthreads();
  if (warp > 0) sum += totals[warp - 1];
  if (i < n) output[i] = sum;
}
