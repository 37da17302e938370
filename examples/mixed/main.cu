#include "physics.rs.h"

#include <cstdio>

// Rust's kernel calls this.
extern "C" __device__ float pull(float distance_squared) { return rsqrtf(distance_squared) / distance_squared; }

__global__ void add_momenta(const physics::Body *bodies, float *sum) {
  atomicAdd(sum, physics::angular_momentum(&bodies[blockIdx.x * blockDim.x + threadIdx.x]));
}

int main() {
  const int blocks = 4, threads = 256, n = blocks * threads;
  physics::Body *bodies;
  float *sum;
  if (cudaMallocManaged(&bodies, n * sizeof *bodies) || cudaMallocManaged(&sum, sizeof *sum)) {
    fprintf(stderr, "%s\n", cudaGetErrorString(cudaGetLastError()));
    return 1;
  }
  for (int i = 0; i < n; i++) bodies[i] = {{1, 0}, {0, 1}};
  *sum = 0;

  physics::advance<<<blocks, threads>>>({bodies, n}, 0.001f, 3142);
  add_momenta<<<blocks, threads>>>(bodies, sum);
  cudaError_t error = cudaGetLastError();
  if (error || (error = cudaDeviceSynchronize())) {
    fprintf(stderr, "%s\n", cudaGetErrorString(error));
    return 1;
  }
  printf("after half an orbit, x is %.2f and the angular momentum %.2f\n", bodies[n - 1].position[0], *sum / n);
}
