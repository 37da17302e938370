extern "C" __global__ void run(const unsigned char *bytes, int n, unsigned *counts) {
  __shared__ unsigned local[256];
  int t = threadIdx.x;
  local[t] = 0;
  __syncthreads();
  for (int i = blockIdx.x * blockDim.x + t; i < n; i += gridDim.x * blockDim.x) atomicAdd(&local[bytes[i]], 1);
  __syncthreads();
  atomicAdd(&counts[t], local[t]);
}
