// Runs the kernel that its argument names, and prints 1 if that was right.
#include <cstdio>
#include <cstring>

extern "C" __device__ unsigned format_floats();
extern "C" __device__ unsigned sort_words(unsigned *, unsigned);
extern "C" __device__ unsigned recurse_through_dyn(unsigned);

struct Node {
  __device__ virtual unsigned total(unsigned left) const = 0;
};

__device__ const Node *volatile next;

struct Link : Node {
  __device__ unsigned total(unsigned left) const override {
    volatile unsigned table[48];
    table[left % 48] = left;
    return left ? next->total(left - 1) + table[left % 48] : 0;
  }
};

__global__ void floats(unsigned *words) { *words = format_floats(); }
__global__ void sort(unsigned *words) { *words = sort_words(words + 1, 10000); }
__global__ void chain(unsigned *words) { *words = recurse_through_dyn(30); }
__global__ void virtuals(unsigned *words) {
  next = new Link;
  *words = next->total(30) == 465;
}

int main(int, char **argv) {
  unsigned *words, right = 0;
  cudaMalloc(&words, 10001 * sizeof *words);
  if (!strcmp(argv[1], "floats")) floats<<<1, 1>>>(words);
  if (!strcmp(argv[1], "sort")) sort<<<1, 1>>>(words);
  if (!strcmp(argv[1], "chain")) chain<<<1, 1>>>(words);
  if (!strcmp(argv[1], "virtuals")) virtuals<<<1, 1>>>(words);
  if (cudaError_t e = cudaMemcpy(&right, words, sizeof right, cudaMemcpyDeviceToHost)) puts(cudaGetErrorString(e));
  printf("%u\n", right);
}
