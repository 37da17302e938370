#include <gpuintrin.h>
#include <stdatomic.h>

#include "library.h"

float sinf(float), expf(float), sqrtf(float), logf(float), fmodf(float, float);

struct step {
  unsigned short factor;
  unsigned char shift;
  unsigned offset;
};

extern unsigned bias;
unsigned scale = 3;
atomic_uint total;
static const __gpu_constant unsigned primes[8] = {2, 3, 5, 7, 11, 13, 17, 19};
[[clang::loader_uninitialized]] static __gpu_local unsigned tile[64];

static unsigned id(void) { return __gpu_block_id_x() * __gpu_num_threads_x() + __gpu_thread_id_x(); }

__gpu_kernel void odd(unsigned *out) { out[id()] = 2 * id() + 1; }
__gpu_kernel void odd_again(unsigned *out) { out[id()] = 2 * id() + 1; }

__gpu_kernel void reverse(unsigned *out) {
  tile[__gpu_thread_id_x()] = id() * id();
  __gpu_sync_threads();
  out[id()] = tile[63 - __gpu_thread_id_x()];
}

__gpu_kernel void rotate_tile(unsigned *out) {
  tile[__gpu_thread_id_x()] = id();
  __gpu_sync_threads();
  out[id()] = tile[(__gpu_thread_id_x() + 33) % 64];
}

__gpu_kernel void look_up(unsigned *out) { out[id()] = primes[id() % 8] * scale; }

__gpu_kernel void count(unsigned *out) {
  total += id();
  __atomic_fetch_max(&out[0], id(), __ATOMIC_RELAXED);
  unsigned seen = __atomic_load_n(&out[1], __ATOMIC_ACQUIRE);
  while (!__atomic_compare_exchange_n(&out[1], &seen, seen + 3, 1, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)) {
  }
}

__gpu_kernel void maths(float *out) {
  float x = id() / 8.0f + 1;
  out[id()] = sinf(x) + expf(x / 16) + sqrtf(x) + logf(x) + fmodf(x, 0.75f);
}

__gpu_kernel void by_value(unsigned *out, struct step step) {
  out[id()] = (id() * step.factor << step.shift) + step.offset;
}

__gpu_kernel void two_files(unsigned *out) {
  struct terms terms = {{id(), 1, 2, 3, 4}, 5};
  out[id()] = weigh(terms) + weigh_alias(terms) + bias;
}

__gpu_kernel void sort_digits(unsigned *out) {
  char counts[10] = {0};
  for (unsigned n = id() * 7919; n > 0; n /= 10) counts[n % 10]++;
  for (int digit = 0; digit < 10; digit++)
    while (counts[digit]--) out[id()] = out[id()] * 10 + digit;
}
