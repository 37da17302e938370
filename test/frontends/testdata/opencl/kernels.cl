#include "library.h"

struct step {
  ushort factor;
  uchar shift;
  uint offset;
};

extern global uint bias;
global uint scale = 3;
global uint total;
constant uint primes[8] = {2, 3, 5, 7, 11, 13, 17, 19};

kernel void odd(global uint *out) { out[get_global_id(0)] = 2 * get_global_id(0) + 1; }

// OpenCL lets one kernel call another.
kernel void odd_again(global uint *out) { odd(out); }

__attribute__((reqd_work_group_size(64, 1, 1))) kernel void reverse(global uint *out) {
  local uint tile[64];
  uint i = get_global_id(0);
  tile[get_local_id(0)] = i * i;
  barrier(CLK_LOCAL_MEM_FENCE);
  out[i] = tile[63 - get_local_id(0)];
}

__attribute__((work_group_size_hint(64, 1, 1), vec_type_hint(uint4))) kernel void rotate_tile(global uint *out) {
  local uint tile[64];
  tile[get_local_id(0)] = get_global_id(0);
  barrier(CLK_LOCAL_MEM_FENCE);
  out[get_global_id(0)] = tile[(get_local_id(0) + 33) % 64];
}

kernel void look_up(global uint *out) { out[get_global_id(0)] = primes[get_global_id(0) % 8] * scale; }

kernel void count(global uint *out) {
  uint i = get_global_id(0);
  atomic_add(&total, i);
  atomic_max(&out[0], i);
  for (uint seen = 0, now; (now = atomic_cmpxchg(&out[1], seen, seen + 3)) != seen;) seen = now;
}

kernel void maths(global float *out) {
  float x = get_global_id(0) / 8.0f + 1;
  out[get_global_id(0)] = sin(x) + exp(x / 16) + sqrt(x) + log(x) + fmod(x, 0.75f);
}

kernel void by_value(global uint *out, struct step step) {
  uint i = get_global_id(0);
  out[i] = (i * step.factor << step.shift) + step.offset;
}

kernel void two_files(global uint *out) {
  struct terms terms = {{get_global_id(0), 1, 2, 3, 4}, 5};
  out[get_global_id(0)] = weigh(terms) + weigh_alias(terms) + bias;
}

kernel void sort_digits(global uint *out) {
  char counts[10] = {0};
  uint i = get_global_id(0);
  for (uint n = i * 7919; n > 0; n /= 10) counts[n % 10]++;
  for (int digit = 0; digit < 10; digit++)
    while (counts[digit]--) out[i] = out[i] * 10 + digit;
}
