#ifndef PTXLINK_LAUNCH
#define PTXLINK_LAUNCH
#include <cuda_runtime_api.h>
#include <stdio.h>

// These are what nvcc's own stubs call.
extern "C" {
cudaError_t __cudaPopCallConfiguration(dim3 *blocks, dim3 *threads, size_t *shared, void *stream);
void __cudaRegisterFunction(void **module, const char *stub, char *function, const char *name, int, uint3 *, uint3 *, dim3 *, dim3 *, int *);
void __cudaRegisterVar(void **module, char *shadow, char *variable, const char *name, int is_extern, size_t size, int is_constant, int is_global);
}

namespace {

struct ptxlink_wrapper {
  int magic, version;
  const char *fatbin;
  void *unused;
};

// One launch. It makes the checks that a safe kernel counts on, as Rust's own launcher does.
class ptxlink_launch {
public:
  enum access { reads, shares, owns };

  ptxlink_launch(const char *name, const void *stub, cudaStream_t default_stream) : name(name), stub(stub) {
    if (__cudaPopCallConfiguration(&blocks, &threads, &shared, &stream) != cudaSuccess) refuse("it", "is a kernel, and was called with no <<<>>>");
    if (stream == nullptr) stream = default_stream;
  }

  void block(unsigned x, unsigned y, unsigned z) {
    if (threads.x != x || threads.y != y || threads.z != z) refuse("it", "needs blocks of (%zu, %zu, %zu) threads", x, y, z);
  }

  // Returns the address to pass: no reference may be null, even to nothing.
  void *buffer(const char *label, const void *start, size_t length, size_t size, size_t align, access use) {
    uintptr_t from = reinterpret_cast<uintptr_t>(start), bytes, to;
    if (length == 0 || size == 0) return reinterpret_cast<void *>(align);
    if (__builtin_mul_overflow(length, size, &bytes) || __builtin_add_overflow(from, bytes, &to) || bytes > PTRDIFF_MAX) {
      refuse(label, "has %zu elements, which no memory holds", length);
      return nullptr;
    }
    if (from == 0) refuse(label, "is null");
    if (from % align != 0) refuse(label, "is at %#zx, but its elements must be aligned to %zu bytes", from, align);
    for (const span *other = spans; other != spans_end; other++) {
      if (from < other->to && other->from < to && (use != other->use || use == owns)) refuse(label, "overlaps another argument, and the kernel writes one of them");
    }
    *spans_end++ = {from, to, use};
    return const_cast<void *>(start);
  }

  size_t area(size_t columns, size_t rows) {
    size_t all;
    return __builtin_mul_overflow(columns, rows, &all) ? SIZE_MAX : all;
  }

  void per_thread(const char *label, size_t length) {
    if (blocks.y != 1 || blocks.z != 1 || threads.y != 1 || threads.z != 1) refuse(label, "has an element for each thread along x, so the grid must have one dimension");
    if (width() < length) refuse(label, "has %zu elements, one for each thread, but the grid has only %zu threads", length, width());
  }

  void per_block(const char *label, size_t length) {
    if (blocks.x < length) refuse(label, "has %zu elements, one for each block, but the grid has only %zu blocks along x", length, blocks.x);
  }

  void rows(const char *label, size_t rows) {
    size_t covered = size_t{blocks.x} * threads.y;
    if (covered < rows) refuse(label, "has %zu rows, but the grid covers only %zu", rows, covered);
  }

  void tiles(const char *label, size_t columns, size_t rows, size_t patch_width, size_t patch_height) {
    size_t x = (columns + patch_width - 1) / patch_width, y = (rows + patch_height - 1) / patch_height;
    if (blocks.z != 1 || threads.z != 1) refuse(label, "has a patch for each thread along x and y, so the grid can have no third dimension");
    if (x > 0 && y > 0 && (width() < x || size_t{blocks.y} * threads.y < y)) refuse(label, "needs a grid of %zu by %zu threads", x, y);
  }

  void allow_large_cluster() { cudaFuncSetAttribute(stub, cudaFuncAttributeNonPortableClusterSizeAllowed, 1); }

  void start(void **arguments, bool is_cooperative) {
    // The runtime refuses an empty grid, and so leaves an error for cudaGetLastError.
    if (is_refused) blocks.x = 0;
    if (is_cooperative) {
      cudaLaunchCooperativeKernel(stub, blocks, threads, arguments, shared, stream);
    } else {
      cudaLaunchKernel(stub, blocks, threads, arguments, shared, stream);
    }
  }

  struct span {
    uintptr_t from, to;
    access use;
  };
  // A stub gives room for each of its buffers.
  span *spans = nullptr, *spans_end = nullptr;

private:
  size_t width() const { return size_t{blocks.x} * threads.x; }

  void refuse(const char *subject, const char *format, size_t a = 0, size_t b = 0, size_t c = 0) {
    if (is_refused) return;
    is_refused = true;
    char why[200];
    snprintf(why, sizeof why, format, a, b, c);
    fprintf(stderr, "cannot launch %s: %s %s\n", name, subject, why);
  }

  const char *name;
  const void *stub;
  dim3 blocks, threads;
  size_t shared = 0;
  cudaStream_t stream = nullptr;
  bool is_refused = false;
};

} // namespace
#endif
