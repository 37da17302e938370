// Makes the inputs and compares the outputs on the GPU, since copying them takes far longer than the kernels do.
#include <cuda_fp16.h>

enum Kind { WORDS, FLOATS, HALVES };

// Floats are from 0 to 1, and halves from -0.5 to 0.5.
extern "C" __global__ void fill(unsigned *words, unsigned n, Kind kind) {
  unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  unsigned long long z = (i * 3ull + kind + 1) * 0x9e3779b97f4a7c15;
  for (int round = 0; round < 2; round++) z = (z ^ z >> 29) * 0xd1342543de82ef95;
  unsigned random = z >> 32;
  if (kind == WORDS) words[i] = random;
  if (kind == FLOATS) ((float *)words)[i] = (random >> 8) / 16777216.0f;
  if (kind == HALVES) ((half2 *)words)[i] = __floats2half2_rn((random >> 16) / 65536.0f - 0.5f, (random & 0xffff) / 65536.0f - 0.5f);
}

struct Verdict {
  unsigned wrong, last_wrong, nonzero;
};

extern "C" __global__ void compare(const unsigned *got, const unsigned *want, unsigned n, Kind kind, float tolerance, Verdict *verdict) {
  // A NaN is near nothing.
  auto near = [=](float a, float b) { return fabsf(a - b) <= tolerance; };
  Verdict own = {};
  for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
    bool right = got[i] == want[i];
    if (kind == FLOATS) right = near(__uint_as_float(got[i]), __uint_as_float(want[i]));
    if (kind == HALVES) {
      float2 a = __half22float2(((const half2 *)got)[i]), b = __half22float2(((const half2 *)want)[i]);
      right = near(a.x, b.x) && near(a.y, b.y);
    }
    if (!right) own.wrong++, own.last_wrong = i;
    own.nonzero += want[i] != 0;
  }
  atomicAdd(&verdict->wrong, own.wrong);
  atomicMax(&verdict->last_wrong, own.last_wrong);
  atomicAdd(&verdict->nonzero, own.nonzero);
}
