// What conformance.rs must compute, from cooperative groups used directly. It
// shares nothing with the wrapper's table.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>

namespace cg = cooperative_groups;
using u64 = unsigned long long;

#define INLINE __device__ __forceinline__

INLINE u64 bits(bool x) { return x; }
INLINE u64 bits(int x) { return unsigned(x); }
INLINE u64 bits(unsigned x) { return x; }
INLINE u64 bits(long long x) { return x; }
INLINE u64 bits(u64 x) { return x; }
INLINE u64 bits(float x) { return __float_as_uint(x); }
INLINE u64 bits(double x) { return __double_as_longlong(x); }
INLINE u64 bits(dim3 d) { return d.x | u64(d.y) << 20 | u64(d.z) << 40; }

struct Thread {
    u64 *next;
    volatile u64 *mail;
    unsigned id, count;
    u64 seed;

    INLINE Thread(u64 *out, u64 *mail, const u64 *seeds)
        : mail(mail), id(cg::this_grid().thread_rank()), count(cg::this_grid().num_threads()) {
        next = out + id;
        seed = seeds[id];
    }

    template <typename T> INLINE Thread &operator<<(T result) {
        *next = bits(result);
        next += count;
        return *this;
    }

    template <typename Barrier> INLINE void exchange(unsigned peer, u64 round, Barrier barrier) {
        mail[id] = seed + round;
        barrier();
        *this << u64(mail[peer]);
        barrier();
    }
};

template <typename G, typename T, typename Op> INLINE void folds(Thread &t, const G &g, T v, Op op) {
    t << cg::reduce(g, v, op) << cg::inclusive_scan(g, v, op) << cg::exclusive_scan(g, v, op);
}

template <typename G, typename T> INLINE void numbers(Thread &t, const G &g, T v) {
    T few = t.seed & 16 ? T() : v, same = g.shfl(v, 0);
    int all;
    t << g.shfl(v, unsigned(t.seed >> 8) % g.num_threads()) << g.shfl_up(v, 1) << g.shfl_down(v, 3);
    t << g.match_any(few) << g.match_all(few, all) << g.match_all(same, all);
    folds(t, g, v, cg::plus<T>());
    folds(t, g, v, cg::less<T>());
    folds(t, g, v, cg::greater<T>());
}

template <typename G, typename T> INLINE void integers(Thread &t, const G &g, T v) {
    folds(t, g, v, cg::bit_and<T>());
    folds(t, g, v, cg::bit_or<T>());
    folds(t, g, v, cg::bit_xor<T>());
}

template <typename G> INLINE void warp_group(Thread &t, const G &g) {
    u64 s = t.seed;
    bool vote = s & 2;
    t << g.thread_rank() << g.num_threads() << g.any(vote) << g.all(vote) << g.ballot(vote);
    auto half = cg::binary_partition(g, vote);
    auto third = cg::labeled_partition(g, unsigned(s) % 3);
    t << half.thread_rank() << half.num_threads() << third.thread_rank() << third.num_threads();
    t.exchange(g.shfl(t.id, g.num_threads() - 1 - g.thread_rank()), 1, [&] { g.sync(); });
    numbers(t, g, int(s));
    numbers(t, g, unsigned(s));
    numbers(t, g, (long long)s);
    numbers(t, g, s);
    numbers(t, g, float(int(s)));
    numbers(t, g, double((long long)s));
    integers(t, g, int(s));
    integers(t, g, unsigned(s));
    integers(t, g, (long long)s);
    integers(t, g, s);
}

#define KERNEL(name) extern "C" __global__ void name(u64 *out, u64 *mail, const u64 *seeds, unsigned)

template <unsigned N> INLINE void tile(Thread t) {
    auto g = cg::tiled_partition<N>(cg::this_thread_block());
    warp_group(t, g);
    u64 s = t.seed;
    unsigned m = N - 1;
    t << g.meta_group_rank() << g.meta_group_size() << g.shfl_xor(int(s), m) << g.shfl_xor(unsigned(s), m) << g.shfl_xor((long long)s, m)
      << g.shfl_xor(s, m) << g.shfl_xor(float(int(s)), m) << g.shfl_xor(double((long long)s), m);
}

KERNEL(tile1) { tile<1>({out, mail, seeds}); }
KERNEL(tile2) { tile<2>({out, mail, seeds}); }
KERNEL(tile4) { tile<4>({out, mail, seeds}); }
KERNEL(tile8) { tile<8>({out, mail, seeds}); }
KERNEL(tile16) { tile<16>({out, mail, seeds}); }
KERNEL(tile32) { tile<32>({out, mail, seeds}); }

KERNEL(coalesced) {
    Thread t(out, mail, seeds);
    if (!(t.id & 32) | (t.seed % 5 < 3)) warp_group(t, cg::coalesced_threads());
}

KERNEL(gathering) {
    Thread t(out, mail, seeds);
    if (t.seed % 5 < 3) {
        auto g = cg::coalesced_threads();
        t << g.thread_rank() << g.num_threads() << cg::reduce(g, t.id, cg::plus<unsigned>());
    }
}

KERNEL(block) {
    Thread t(out, mail, seeds);
    auto g = cg::this_thread_block();
    t << g.thread_rank() << g.num_threads() << g.thread_index() << g.dim_threads() << g.group_index();
    unsigned peer = t.id - 2 * g.thread_rank() + g.num_threads() - 1;
    t.exchange(peer, 1, [&] { g.sync(); });
    t.exchange(peer, 2, [&] { g.barrier_wait(g.barrier_arrive()); });
    t.exchange(peer, 3, [] { __syncthreads(); });
}

KERNEL(__cluster_dims__(2, 2, 1) cluster) {
    Thread t(out, mail, seeds);
    auto g = cg::this_cluster();
    t << g.thread_rank() << g.num_threads() << g.thread_index() << g.dim_threads()
      << g.block_rank() << g.num_blocks() << g.block_index() << g.dim_blocks();
    auto grid = cg::this_grid();
    t << grid.is_valid() << grid.cluster_rank() << grid.num_clusters() << grid.cluster_index() << grid.dim_clusters();
    unsigned peer = t.id ^ cg::this_thread_block().num_threads();
    t.exchange(peer, 1, [&] { g.sync(); });
    t.exchange(peer, 2, [&] { g.barrier_wait(g.barrier_arrive()); });
}

KERNEL(grid) {
    Thread t(out, mail, seeds);
    auto g = cg::this_grid();
    t << g.is_valid() << g.is_valid() << g.thread_rank() << g.num_threads() << g.thread_index() << g.dim_threads()
      << g.block_rank() << g.num_blocks() << g.block_index() << g.dim_blocks();
    unsigned peer = t.count - 1 - t.id;
    t.exchange(peer, 1, [&] { g.sync(); });
    t.exchange(peer, 2, [&] { g.barrier_wait(g.barrier_arrive()); });
    t.exchange(peer, 3, [&] { g.sync(); });
}
