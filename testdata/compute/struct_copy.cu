struct alignas(16) Particle {
  float position[3];
  unsigned id;
};

extern "C" __global__ void run(const Particle *from, Particle *to, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) to[i] = from[i];
}
