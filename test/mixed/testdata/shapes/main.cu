// Launches each of the crate's kernels, and prints what it computed.
#include "shapes.rs.h"
#include "shapes.rs.h"

#include <cooperative_groups.h>
#include <cstdio>
#include <initializer_list>

extern "C" __device__ float twice(float x) { return cooperative_groups::this_grid().num_threads() > 0 ? 2 * x : 0; }
extern "C" __device__ void meet_in_cpp() { cooperative_groups::this_grid().sync(); }

#ifdef __clang__
// With -fgpu-rdc, clang cannot link a launch of any kernel that is only declared.
using shapes::double_it;
#else
struct Two {
  float first, second;
};
extern "C" __global__ void double_it(float *, Two);
#endif

__global__ void call_rust(double *out) {
  const float values[] = {1, 2, 4};
  out[0] = shapes::heavier({shapes::Kind::Star, {}, 2, true}, 0.5f).mass;
  out[1] = shapes::total({values, 3}, -10) + shapes::WEIGHTS[1];
}

template <class T> T *copy(std::initializer_list<T> values, size_t room = 0) {
  T *buffer;
  cudaMallocManaged(&buffer, sizeof(T) * (values.size() + room));
  memset(static_cast<void *>(buffer), 0, sizeof(T) * (values.size() + room));
  memcpy(static_cast<void *>(buffer), values.begin(), sizeof(T) * values.size());
  return buffer;
}

template <class T> void show(const char *name, const T *values, int count) {
  cudaError_t launch = cudaGetLastError(), run = cudaDeviceSynchronize();
  printf("%s:", name);
  if (launch || run) printf(" %s", launch == cudaErrorMemoryAllocation ? "found the GPU full" : launch ? "refused" : cudaGetErrorName(run));
  for (int i = 0; i < count && !launch && !run; i++) printf(" %g", static_cast<double>(values[i]));
  printf("\n");
}

int main() {
  using namespace shapes;
  const float weights[] = {1, 10, 100};
  cudaMemcpyToSymbol(WEIGHTS, weights, sizeof weights);
  float *x = copy<float>({1, 2, 3}, 61), *y = copy<float>({1, 1, 1}, 61);
  double *out = copy<double>({}, 12);
  uint32_t *words = copy<uint32_t>({}, 512);
  cudaStream_t stream;
  cudaStreamCreate(&stream);

  saxpy<<<2, 32, 0, stream>>>(0.5f, {x, 3}, {y, 3});
  show("saxpy", y, 3);
  saxpy<<<1, 1>>>(0.5f, {nullptr, 0}, {nullptr, 0});
  show("empty", y, 0);
  saxpy<<<1, 1>>>(0.5f, {y, 3}, {y + 2, 3});
  show("overlap", y, 0);

  weigh<<<1, 2>>>({Kind::Star, {}, 10, true}, {copy<Body>({{Kind::Dust, {0, 0, 0.5f}, 2, false}, {Kind::Star, {}, 3, false}}), 2}, {out, 2});
  show("weigh", out, 2);
  area<<<1, 2>>>({copy<Shape>({Shape::Point(), Shape::Circle(2), Shape::Box(3, 1.5)}), 3}, Step::Add(100), {out, 3});
  show("area", out, 3);
  values<<<1, 4>>>({0, 1.5f}, {1, 2, 3}, {9, 70000}, {{{}, {}, {0, 5}}}, {{0, 0, -6}}, {7}, {8}, {0, 0, 0, 9}, __floats2half2_rn(0, 1),
                   __uint128_t{11} << 64, U'A', copy<uint32_t>({0, 13}), {out, 12});
  show("values", out, 12);

  reverse<float, 64><<<1, 64>>>({x, 64}, {y, 64});
  show("reverse", y + 61, 3);
  __half *halves = copy<__half>({__float2half(3)}, 63);
  reverse_F16_32<<<1, 32>>>({halves, 32}, {halves + 32, 32});
  show("halves", halves + 63, 1);

  number<<<2, dim3(1, 2)>>>({words, 3, 2}, {words + 6, 2, 4}, {words + 14, 2});
  show("number", words, 6);
  uint32_t *counts = copy<uint32_t>({}, 2);
  count<<<3, 2>>>({counts, 2}, x);
  show("count", counts, 2);
  show("sum", x, 1);

  everyone<<<8, 64>>>(copy<uint32_t>({0}), {words, 512});
  show("everyone", words, 2);
  everyone_through_cpp<<<4, 64>>>(copy<uint32_t>({0}), {words, 256});
  show("through C++", words, 2);

  shallow<<<8, 64>>>(30, {words, 512});
  show("shallow", words + 511, 1);
  deep<<<8, 64>>>(190, {words, 512});
  show("deep", words + 511, 1);

  uint32_t *walked = copy<uint32_t>({0});
  walk<<<1, 1>>>(copy<Node>({{copy<Node>({{nullptr, 20}}), 3}}), copy<Bits>({{0}}), walked);
  show("walk", walked, 1);
  ::double_it<<<1, 1>>>(x + 1, {0, 0.25f});
  show("by hand", x + 1, 1);
  call_rust<<<1, 1>>>(out);
  show("functions", out, 2);
}
