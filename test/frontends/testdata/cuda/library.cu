#include "library.cuh"

__device__ unsigned bias = 1000;

__device__ unsigned Scales::weigh(Terms terms) const { return ::weigh(terms); }

extern "C" __device__ unsigned weigh(Terms terms) {
  unsigned long sum = 0;
  for (unsigned value : terms.values) sum += value * terms.weight;
  return sum;
}

extern "C" __device__ unsigned weigh_alias(Terms terms) __attribute__((alias("weigh")));
