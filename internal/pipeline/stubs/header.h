#ifndef PTXLINK_TYPES
#define PTXLINK_TYPES
#include <stddef.h>
#include <stdint.h>
#include <vector_types.h>

#define PTXLINK_DIFFERS "C++ lays this type out differently from Rust: include this header outside any #pragma pack"
#ifdef __CUDACC__
#define PTXLINK_GLOBAL __global__
#define PTXLINK_BOTH __host__ __device__
#else
#define PTXLINK_GLOBAL
#define PTXLINK_BOTH
#endif

#if defined(__clang__) && defined(__CUDA__) && defined(__CUDA_ARCH__)
// clang's GPU code would refer to a kernel that has no body as to a function. This body is never compiled.
#pragma clang system_header
#define PTXLINK_KERNEL extern inline __attribute__((gnu_inline)) __global__
#define PTXLINK_STUB(symbol) {}
#elif defined(CUDA_API_PER_THREAD_DEFAULT_STREAM)
#define PTXLINK_KERNEL PTXLINK_GLOBAL
#define PTXLINK_STUB(symbol) __asm__(symbol "_per_thread");
#else
#define PTXLINK_KERNEL PTXLINK_GLOBAL
#define PTXLINK_STUB(symbol) __asm__(symbol);
#endif

namespace ptxlink {

// A slice, or an Out: {address on the GPU, number of elements}.
template <class T> struct slice {
  T *data;
  size_t size;
  slice() = default;
  template <class N> PTXLINK_BOTH constexpr slice(T *start, N length) : data(start), size(static_cast<size_t>(length)) {}
  template <class U, class = decltype(static_cast<T (*)[1]>(static_cast<U (*)[1]>(nullptr)))>
  PTXLINK_BOTH constexpr slice(slice<U> writable) : data(writable.data), size(writable.size) {}
};

// An Out of Rows or Tiles: {address on the GPU, columns, rows}.
template <class T> struct matrix {
  T *data;
  size_t columns, rows;
  matrix() = default;
  template <class N, class M>
  PTXLINK_BOTH constexpr matrix(T *start, N width, M height) : data(start), columns(static_cast<size_t>(width)), rows(static_cast<size_t>(height)) {}
};

// An array that is passed by value.
template <class T, size_t N> struct array {
  T elements[N];
  PTXLINK_BOTH T &operator[](size_t i) { return elements[i]; }
  PTXLINK_BOTH const T &operator[](size_t i) const { return elements[i]; }
};

} // namespace ptxlink
#endif
