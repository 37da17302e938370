// What generated C starts with. It is compiled as C for the CPU and the GPU, and as CUDA.
typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;
typedef unsigned __int128 u128;
typedef signed char i8;
typedef short i16;
typedef int i32;
typedef long long i64;
typedef float f32;
typedef double f64;

#if defined(__CUDACC__)
#define GPU
#define DEVICE __device__
#define EXPORT extern "C" __device__
#define NOINLINE __noinline__
#define SHARED __shared__
#define GLOBAL __device__
#define MEMCPY memcpy
#define ATOMIC(c, cuda, ...) cuda(__VA_ARGS__)
#else
#define DEVICE
#define EXPORT
#define NOINLINE __attribute__((noinline))
#define MEMCPY __builtin_memcpy
#define ATOMIC(c, cuda, ...) c(__VA_ARGS__, __ATOMIC_RELAXED)
#if defined(__NVPTX__)
#define GPU
#define SHARED __attribute__((address_space(3), loader_uninitialized))
#define GLOBAL __attribute__((address_space(1)))
#else
#define SHARED
#define GLOBAL
#endif
#endif

#define THREADS 1024
#define BLOCK 64
#define TWICE(...) __VA_ARGS__, __VA_ARGS__

static inline DEVICE u64 mix(u64 digest, u64 value) {
  digest = (digest ^ value) * 0x100000001b3ull;
  return digest ^ digest >> 29;
}

static inline DEVICE u64 bits_of_f32(f32 x) {
  union { f32 x; u32 bits; } both;
  both.x = x;
  return both.bits;
}

static inline DEVICE u64 bits_of_f64(f64 x) {
  u64 bits;
  MEMCPY(&bits, &x, 8);
  return bits;
}
