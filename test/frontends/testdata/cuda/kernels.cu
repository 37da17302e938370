#include "library.cuh"

struct Step {
  unsigned short factor;
  unsigned char shift;
  unsigned offset;
};

__device__ unsigned scale = 3;
__device__ unsigned total;
__constant__ unsigned primes[8] = {2, 3, 5, 7, 11, 13, 17, 19};

static __device__ unsigned id() { return blockIdx.x * blockDim.x + threadIdx.x; }

template <typename T> __device__ T exchange(T value, unsigned from) {
  __shared__ T tile[64];
  tile[threadIdx.x] = value;
  __syncthreads();
  return tile[from];
}

extern "C" {

__device__ float __nv_sinf(float);

__global__ void odd(unsigned *out) { out[id()] = 2 * id() + 1; }
__global__ void odd_again(unsigned *out) { out[id()] = 2 * id() + 1; }

__global__ void __launch_bounds__(64, 2) reverse(unsigned *out) { out[id()] = exchange(id() * id(), 63 - threadIdx.x); }
__global__ void rotate_tile(unsigned *out) { out[id()] = exchange(id(), (threadIdx.x + 33) % 64); }

__global__ void look_up(unsigned *out) { out[id()] = primes[id() % 8] * scale; }

__global__ void count(unsigned *out) {
  __atomic_fetch_add(&total, id(), __ATOMIC_SEQ_CST);
  __nvvm_atom_max_gen_ui(&out[0], id());
  for (int seen = 0, now; (now = __nvvm_atom_cas_gen_i((int *)&out[1], seen, seen + 3)) != seen;) seen = now;
}

__global__ void maths(float *out) {
  float x = id() / 8.0f + 1;
  out[id()] = __nv_sinf(x) + __builtin_expf(x / 16) + __builtin_sqrtf(x) + __builtin_logf(x) + __builtin_fmodf(x, 0.75f);
}

__global__ void by_value(unsigned *out, Step step) { out[id()] = (id() * step.factor << step.shift) + step.offset; }

__global__ void two_files(unsigned *out) {
  Terms terms = {{id(), 1, 2, 3, 4}, 5};
  Scales scales, *volatile unknown = &scales;
  out[id()] = unknown->weigh(terms) + weigh_alias(terms) + bias;
}

__global__ void sort_digits(unsigned *out) {
  char counts[10] = {};
  for (unsigned n = id() * 7919; n > 0; n /= 10) counts[n % 10]++;
  for (int digit = 0; digit < 10; digit++)
    while (counts[digit]--) out[id()] = out[id()] * 10 + digit;
}
}
