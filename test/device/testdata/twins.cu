// What the C++ side of each twin can use. twins.rs has the same in Rust.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_pipeline.h>
namespace cg = cooperative_groups;

using u8 = unsigned char;
using u32 = unsigned;
using i32 = int;
using u64 = unsigned long long;
using i64 = long long;
using usize = u64;
using isize = i64;
using f32 = float;
using f64 = double;
using F16 = __half;
using F16x2 = __half2;
using Bf16 = __nv_bfloat16;
using Bf16x2 = __nv_bfloat162;

__device__ u64 float_bits(u64 bits, u64 sign, u64 infinity) { return (bits & ~sign) > infinity ? ~0ull : bits; }

template <class T> __device__ u64 bits(T n) { return n; }
__device__ u64 bits(f32 x) { return float_bits(__float_as_uint(x), 1u << 31, 0xff << 23); }
__device__ u64 bits(f64 x) { return float_bits(__double_as_longlong(x), 1ull << 63, 0x7ffull << 52); }
__device__ u64 bits(F16 x) { return float_bits(__half_as_ushort(x), 1 << 15, 0x1f << 10); }
__device__ u64 bits(Bf16 x) { return float_bits(__bfloat16_as_ushort(x), 1 << 15, 0xff << 7); }

__device__ u64 mix(u64 a, u64 b) { return a * 0x9e3779b97f4a7c15ull + b; }
#define TWO(T) __device__ u64 bits(T v) { return mix(bits(v.x), bits(v.y)); }
#define THREE(T) __device__ u64 bits(T v) { return mix(mix(v.x, v.y), v.z); }
#define FOUR(T) __device__ u64 bits(T v) { return mix(mix(bits(v.x), bits(v.y)), mix(bits(v.z), bits(v.w))); }
TWO(F16x2) TWO(Bf16x2) TWO(float2) TWO(double2) TWO(int2) TWO(uint2) TWO(ulonglong2)
THREE(uint3) THREE(dim3)
FOUR(float4) FOUR(int4) FOUR(uint4) FOUR(uchar4)

template <class A, class B> __device__ u64 both(A a, B b) { return mix(bits(a), bits(b)); }

struct alignas(16) Input {
    u64 a, b;
    f64 x, y, z;
    u64 spare[3];
};

__device__ u32 rank() { return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x; }
__device__ u32 id() { return ((blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x) * BLOCK + rank(); }
__device__ u32 lane() { return rank() % 32; }

template <class T> __device__ T *own(Input *input) { return (T *)&input->spare[1]; }
template <class T> __device__ T *common(Input *input) { return (T *)&(input - rank())->spare[0]; }

__device__ uint4 tame(u64 a, u64 b) {
    auto mask = [](u64 word) { return (u32(word) & 0xbfffbfff) | 0x30003000; };
    return {mask(a), mask(a >> 32), mask(b), mask(b >> 32)};
}

__shared__ uint4 STAGE[BLOCK];
extern __shared__ u32 DYNAMIC[];
__constant__ u32 TABLE[4] = {2, 3, 5, 7};

// CUDA C++ has these only as assembly.
#define MMA(kind, constraint, a, b, c)                                                                          \
    asm volatile("mma.sync.aligned." kind " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
                 : constraint(c.x), constraint(c.y), constraint(c.z), constraint(c.w)                          \
                 : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b.x), "r"(b.y))
#define LDMATRIX(kind, registers, row, r)                                           \
    asm volatile("ldmatrix.sync.aligned.m8n8." kind ".shared.b16 " registers ", [%4];" \
                 : "=r"(r.x), "=r"(r.y), "=r"(r.z), "=r"(r.w)                      \
                 : "r"(u32(__cvta_generic_to_shared(row)))                          \
                 : "memory")
