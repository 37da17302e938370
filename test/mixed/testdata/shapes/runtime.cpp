// Calls the stubs with a CUDA runtime of its own, which prints each launch in place of making it.
#include <cuda_runtime_api.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

// This comes after the runtime's header, which would rename the functions that are defined here.
#ifdef PER_THREAD
#define CUDA_API_PER_THREAD_DEFAULT_STREAM
#endif
#include "shapes.rs.h"

static struct {
  const void *stub;
  const char *name;
} kernels[100];
static int registered;
static dim3 grid, block;
static void (*look)(void **arguments);

static cudaError_t launch(const char *how, const void *stub, dim3 blocks, void **arguments, cudaStream_t stream) {
  const char *name = "an unregistered kernel";
  for (int i = 0; i < registered; i++) {
    if (kernels[i].stub == stub) name = kernels[i].name;
  }
#ifdef PER_THREAD
  // A kernel that is declared by hand is like one from a file with the legacy stream.
  if (stream != cudaStreamPerThread && strcmp(name, "double_it") != 0) how = "used the legacy stream for";
#else
  if (stream) how = "used another stream for";
#endif
  if (blocks.x > 0) fprintf(stderr, "%s %s\n", how, name);
  if (look) look(arguments);
  look = nullptr;
  return cudaSuccess;
}

extern "C" {
// The test gives this the name that a device link would define.
void register_module(void (*callback)(void **)) { callback(nullptr); }
void __cudaRegisterFunction(void **, const char *stub, char *, const char *name) { kernels[registered++] = {stub, name}; }
void __cudaRegisterVar(void **, char *, char *, const char *name, int, size_t size, int is_constant) {
  fprintf(stderr, "%s has %zu bytes, constant %d\n", name, size, is_constant);
}
cudaError_t __cudaPopCallConfiguration(dim3 *blocks, dim3 *threads) { return *blocks = grid, *threads = block, cudaSuccess; }
cudaError_t cudaLaunchKernel(const void *stub, dim3 blocks, dim3, void **arguments, size_t, cudaStream_t stream) {
  return launch("launched", stub, blocks, arguments, stream);
}
cudaError_t cudaLaunchCooperativeKernel(const void *stub, dim3 blocks, dim3, void **arguments, size_t, cudaStream_t stream) {
  return launch("launched cooperatively", stub, blocks, arguments, stream);
}

struct Two {
  float first, second;
};
void double_it(float *, Two);
}

template <class T> T at(void *argument, size_t offset) {
  T value;
  memcpy(&value, static_cast<char *>(argument) + offset, sizeof value);
  return value;
}

int main() {
  float *const x = reinterpret_cast<float *>(0x1000);
  uint32_t *const words = reinterpret_cast<uint32_t *>(0x2000);
  const ptxlink::slice<float> three{x, 3};
  grid = 1, block = 32;

  shapes::saxpy(1, three, {x + 3, 3});
  shapes::saxpy(1, three, {x + 2, 3});
  shapes::saxpy(1, {nullptr, 1}, three);
  shapes::saxpy(1, {x, -1}, three);
  shapes::saxpy(1, {reinterpret_cast<float *>(0x3002), 1}, three);
  look = [](void **arguments) { fprintf(stderr, "an empty slice is at %zu\n", at<size_t>(arguments[1], 0)); };
  shapes::saxpy(1, {nullptr, 0}, three);
  shapes::count({words, 4}, reinterpret_cast<float *>(words));
  shapes::everyone(words, {words + 1, 1});
  shapes::walk(nullptr, nullptr, nullptr);

  shapes::reverse<float, 32>({x, 32}, {x + 32, 32});
  shapes::reverse<float, 32>({x, 33}, {x + 64, 33});
  shapes::reverse<__half, 64>({nullptr, 0}, {nullptr, 0});
  shapes::number({words, 64, 1}, {words + 64, 5, 1}, {words + 70, 1});
  shapes::number({words, 65, 1}, {nullptr, 0, 0}, {nullptr, 0});
  shapes::number({nullptr, 0, 0}, {words, 5, 2}, {nullptr, 0});
  shapes::number({nullptr, 0, 0}, {nullptr, 0, 0}, {words, 2});

  // These offsets are those that Rust's reference gives for #[repr(C, u32)].
  look = [](void **arguments) { fprintf(stderr, "tag %u, field %d\n", at<uint32_t>(arguments[1], 0), at<uint8_t>(arguments[1], 8)); };
  shapes::area({nullptr, 0}, shapes::Step::Add(9), {nullptr, 0});
  look = [](void **arguments) { fprintf(stderr, "a struct of floats ends with %g\n", at<float>(arguments[1], 4)); };
  double_it(x, {1, 2.5f});

  char none;
  fprintf(stderr, "the C library's read gives %zd\n", read(-1, &none, 1));
}
