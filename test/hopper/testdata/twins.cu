// What program/src/lib.rs must give. Where CUDA C++ has a function for an instruction, the twin calls it.
// Copies and products are written as the loads and sums that they stand for, which shares no layout with Rust.
#include <cooperative_groups.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
namespace cg = cooperative_groups;

using u32 = unsigned;
using u64 = unsigned long long;

struct Results {
    u64 *next;
    __device__ Results(u64 *out) : next(out + blockIdx.x * blockDim.x + threadIdx.x) {}
    __device__ void put(u64 value) { *next = value, next += gridDim.x * blockDim.x; }
    __device__ void number(float x) { put(isnan(x) ? ~0u : __float_as_uint(x)); }
    __device__ void words(uint4 v) { put(v.x), put(v.y), put(v.z), put(v.w); }
};

#define TWIN(name) extern "C" __global__ void name(const u32 *words, u64 *results)
#define ASM(text, ...) [&] { u32 r; asm volatile(text : "=r"(r) : __VA_ARGS__); return r; }()

template <class T> __device__ T from_bits(u32 bits) { T value; memcpy(&value, &bits, sizeof value); return value; }

__device__ void eights(Results &out, __nv_fp8_interpretation_t kind, float x, float y, u32 c, float largest) {
    out.put(__nv_cvt_float_to_fp8(x, __NV_SATFINITE, kind));
    out.put(__nv_cvt_float2_to_fp8x2({x, y}, __NV_SATFINITE, kind));
    out.put(__nv_cvt_halfraw2_to_fp8x2(from_bits<__half2_raw>(c), __NV_SATFINITE, kind));
    out.number(__half(__nv_cvt_fp8_to_halfraw(c, kind)));
    out.number(__half2(__nv_cvt_fp8x2_to_halfraw2(c, kind)).y);
    out.number(largest);
}

template <class Pair> __device__ void halves(Results &out, u32 saturated, u32 rectified) {
    Pair s = from_bits<Pair>(saturated), r = from_bits<Pair>(rectified);
    out.number(s.x), out.number(s.x), out.number(s.y), out.number(r.x), out.number(r.y);
}

__device__ u32 pack(int low, int high, int bits, int4 n) {
    auto field = [&](int value, int at) { return at * bits < 32 ? (min(max(value, low), high) & ((1u << bits) - 1)) << at * bits : 0; };
    return field(n.x, 0) | field(n.y, 1) | field(n.z, 2) | field(n.w, 3);
}

__device__ bool elect(u32 mask) { return ASM("{ .reg .pred p; elect.sync _|p, %1; selp.u32 %0, 1, 0, p; }", "r"(mask)); }

TWIN(numbers) {
    Results out(results);
    const u32 *own = words + 4 * (blockIdx.x * blockDim.x + threadIdx.x);
    u32 a = own[0], b = own[1], c = own[2], d = own[3];
    float x = __uint_as_float(a), y = __uint_as_float(b);
    eights(out, __NV_E4M3, x, y, c, 448);
    eights(out, __NV_E5M2, x, y, c, 57344);
    halves<__half2>(out, ASM("cvt.rn.satfinite.f16x2.f32 %0, %2, %1;", "f"(x), "f"(y)), ASM("cvt.rn.relu.f16x2.f32 %0, %2, %1;", "f"(x), "f"(y)));
    halves<__nv_bfloat162>(out, ASM("cvt.rn.satfinite.bf16x2.f32 %0, %2, %1;", "f"(x), "f"(y)), ASM("cvt.rn.relu.bf16x2.f32 %0, %2, %1;", "f"(x), "f"(y)));

    out.put(u32(__dp4a(int(c), int(d), int(a))));
    out.put(__dp4a(c, d, a));
    out.put(ASM("dp4a.u32.s32 %0, %1, %2, %3;", "r"(c), "r"(d), "r"(a)));
    out.put(__byte_perm(a, c, d));
    out.put(ASM("prmt.b32 %0, %1, %2, %3;", "r"(a), "r"(c), "r"(d)));
    int4 four{int(c) >> 23, int(d) >> 22, (signed char)c, int(d)}, two{int(c) >> 15, int(d) >> 14};
    out.put(pack(-128, 127, 8, four)), out.put(pack(0, 255, 8, four));
    out.put(pack(-32768, 32767, 16, two)), out.put(pack(0, 65535, 16, two));
    out.put(pack(-128, 127, 8, {__float2int_rn(x)})), out.put(pack(0, 255, 8, {__float2int_rn(x)}));

    out.put(elect(~0u));
    u32 odd = __ballot_sync(~0u, c & 1);
    out.put((c & 1) && elect(odd));

    out.words(__ldcs((const uint4 *)own));
    out.put(__ldcg(own + 1)), out.put(__ldcs((const unsigned char *)own)), out.put(__ldcg((const unsigned short *)own)), out.put(*(const u64 *)own);
    out.words({a, b, c, d});
    out.put(c & 0xff), out.put(c & 0xffff), out.put(c), out.put(u64(c) << 9);

    u32 hash = 0;
#pragma unroll
    for (int i = 0; i < 4; i++) hash = __funnelshift_l(hash, hash, 5) ^ own[i];
#pragma unroll 4
    for (u32 i = 0; i < c % 19; i++) hash = hash * 31 ^ i;
    out.put(hash);

    long long before = clock64();
    __nanosleep(500);
    out.put(clock64() > before);
}

TWIN(alignments) {
    Results out(results);
    out.put(threadIdx.x % 40 * 1000 + 43), out.put(0), out.put(0), out.put(0);
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
    out.put(__CUDA_ARCH__ / 10), out.put(true);
#endif
}

TWIN(roles) {
    Results out(results);
    u32 t = threadIdx.x, sum = 0;
    for (int round = 0; t >= 128 && round < 5; round++) sum = __funnelshift_l(sum, sum, 3) ^ words[round * 128 + 255 - t];
    out.put(t / 128), out.put(true), out.put(t >= 128 ? sum ^ (t - 128) : 0);
}

extern "C" __global__ __cluster_dims__(2, 1, 1) void clusters(const u32 *words, u64 *results) {
    __shared__ u32 shared[128];
    Results out(results);
    auto cluster = cg::this_cluster();
    u32 t = threadIdx.x, block = blockIdx.x, own = shared[t] = words[128 * block + t];
    dim3 index = cg::grid_group::cluster_index(), count = cg::grid_group::dim_clusters();
    out.put(cluster.block_rank()), out.put(cluster.num_blocks()), out.put(index.x), out.put(index.y), out.put(count.x), out.put(count.z);
    cluster.sync();
    u32 *other = cluster.map_shared_rank(shared, cluster.block_rank() ^ 1);
    out.put(other[127 - t]), out.put(u64(own) << 7);
    out.put(~other[t]), out.put(own), out.put(words[128 * (block | 1) + t]), out.put(other[t]);
    cluster.sync();
}

#define STORE(kind, registers)                                                                                  \
    rows[threadIdx.x ^ 5] = {};                                                                                 \
    __syncthreads();                                                                                            \
    asm volatile("stmatrix.sync.aligned.m8n8." kind ".shared.b16 [%0], " registers ";"                          \
                 :: "r"(u32(__cvta_generic_to_shared(&rows[threadIdx.x ^ 5]))), "r"(v.x), "r"(v.y), "r"(v.z), "r"(v.w) : "memory"); \
    __syncthreads();                                                                                            \
    out.words(rows[threadIdx.x]);                                                                               \
    __syncthreads();

TWIN(fragments) {
    __shared__ uint4 rows[128];
    Results out(results);
    uint4 v = ((const uint4 *)words)[blockIdx.x * blockDim.x + threadIdx.x];
    STORE("x2", "{%1, %2}") STORE("x2.trans", "{%1, %2}") STORE("x4", "{%1, %2, %3, %4}") STORE("x4.trans", "{%1, %2, %3, %4}")
}

__device__ void product(const u32 *words, Results &out, int columns, int depth) {
    auto element = [&](int matrix, int i, int k) { return words[2 + 4 * (matrix * 128 + i) + 4 * k * 7] % 4; };
    for (int i = 0, t = threadIdx.x; i < columns / 2; i++) {
        u32 sum = 0;
        for (int k = 0; k < depth; k++) sum += element(0, t / 32 * 16 + t % 32 / 4 + i / 2 % 2 * 8, k) * element(1, i / 4 * 8 + t % 4 * 2 + i % 2, k);
        out.put(sum);
    }
}

TWIN(products) {
    Results out(results);
    const int depths[] = {64, 32, 16, 32, 64, 32, 128, 64};
    for (int depth : depths) product(words, out, 32, depth), product(words, out, 32, depth);
    for (int i = 0; i < 3; i++) product(words, out, 64, 32);
}

TWIN(tensors) {
    Results out(results + 4 * 256);
    int t = threadIdx.x, block = blockIdx.x;
    auto at = [&](int start, int row, int rows, int stride, int column, int columns) {
        return row >= 0 && row < rows && column >= 0 && column < columns ? words[start + row * stride + column] : 0;
    };
    out.put(at(0, 19 * block - 1 + t / 32, 20, 44, 32 * block - 4 + t % 32, 44));
    for (int i = 0; i < 4; i++) out.put(at(2 * 400, 4 * i + t / 32, 9, 28, t % 32, 24));
    out.put(words[(4 + 2 * block + 1) * 128 + t]);
    out.put(at((4 * block + 3) * 64, t / 8, 8, 8, t % 8, 8));
    int column = 224 * block + 16 + t % 32, value = 128 * block + t;
    if (column < 256) atomicAdd(&results[t / 32 * 256 + column], value);
    if (column < 256 && t < 64) atomicAdd(&results[(2 + t / 32) * 256 + column], value);
}
