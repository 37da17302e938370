// The kernels of loops.rs, in CUDA C++. Compile with -fmad=false, since Rust
// never fuses a multiply with an add.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>

namespace cg = cooperative_groups;

extern "C" __global__ void mix(unsigned *from, unsigned *to, unsigned rounds) {
    cg::grid_group grid = cg::this_grid();
    size_t cell = grid.thread_rank(), cells = grid.num_threads();
    for (unsigned round = 0; round < rounds; round++) {
        to[cell] = (from[cell] * 31 + from[cells - 1 - cell]) ^ round;
        grid.sync();
        unsigned *written = to;
        to = from;
        from = written;
    }
}

extern "C" __global__ void blend(unsigned *from, unsigned *to, unsigned rounds) {
    auto tile = cg::tiled_partition<32>(cg::this_thread_block());
    size_t cell = cg::this_grid().thread_rank();
    float value = from[cell];
    for (unsigned round = 0; round < rounds; round++) {
        value = (cg::reduce(tile, value, cg::plus<float>()) - value) * (1.0f / 31.0f);
    }
    to[cell] = __float_as_uint(value);
}
