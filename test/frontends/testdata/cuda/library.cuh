// With -nocudainc these are all that clang needs, whatever the toolkit's version.
#include <__clang_cuda_builtin_vars.h>
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define __launch_bounds__(...) __attribute__((launch_bounds(__VA_ARGS__)))

struct Terms {
  unsigned values[5];
  unsigned long weight;
};

struct Scales {
  __device__ virtual unsigned weigh(Terms terms) const;
};

extern __device__ unsigned bias;
extern "C" __device__ unsigned weigh(Terms terms);
extern "C" __device__ unsigned weigh_alias(Terms terms);
