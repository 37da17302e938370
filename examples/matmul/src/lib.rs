//! A bf16 matrix product for Hopper: `c = a × bᵀ`, as in a linear layer, with sums in `f32`.
//!
//! There is one block on each multiprocessor, which works through many tiles of `c`. In it, one thread
//! keeps a ring of stages filled with tiles of `a` and `b`, and two warpgroups multiply them. The two
//! blocks of a cluster have tiles one above the other, so each loads half of their `b` for both.

#![cfg_attr(target_arch = "nvptx64", no_std)]
use ptxlink_device::prelude::*;
use ptxlink_device::tensor::{Swizzled, TensorMap, TensorMapMut, Tile};

/// A block's tile of `c`, and how far along k one stage goes.
const ROWS: usize = 128;
const COLUMNS: usize = 256;
const DEPTH: usize = 64;

const STAGES: usize = 4;
const CLUSTER: u32 = 2;
const CONSUMERS: u32 = 2;
const THREADS: u32 = (1 + CONSUMERS) * warpgroup::SIZE;

type ATile = Swizzled<Bf16, ROWS, DEPTH>;
type BTile = Swizzled<Bf16, COLUMNS, DEPTH>;
type BShare = Swizzled<Bf16, { COLUMNS / CLUSTER as usize }, DEPTH>;
/// What one warp stores at once. It has two, and fills one while the other is on its way.
type CPiece = Swizzled<Bf16, 16, 64>;
type Memory = ([(ATile, BTile); STAGES], [[CPiece; 2]; ROWS / 16]);

shared! {
    /// A stage's phase ends here when its tiles have come.
    static FULL: [Mbarrier; STAGES];
    /// And here when the consumers of both blocks are done with it.
    static EMPTY: [Mbarrier; STAGES];
}

/// The sizes of a product: `a` is m×k, `b` is n×k, and `c` is m×n. n and k must be multiples of 8.
#[derive(Clone, Copy, Debug, Plain)]
#[repr(C)]
pub struct Sizes {
    pub m: u32,
    pub n: u32,
    pub k: u32,
}

#[kernel(block = THREADS, min_blocks = 1, cluster = CLUSTER)]
pub fn matmul(a: &TensorMap<ATile>, b: &TensorMap<BShare>, c: &TensorMapMut<CPiece>, sizes: Sizes) {
    let (stages, pieces) = dynamic_shared::<Memory>()[0].parts();
    if thread_idx().x == 0 {
        for (full, empty) in FULL.iter().zip(EMPTY.iter()) {
            full.init(1);
            empty.init(CLUSTER * CONSUMERS);
        }
    }
    cluster::sync();

    // SAFETY: each branch has whole warpgroups. The barriers keep a stage's copies and its products apart.
    unsafe {
        match warpgroup::index() {
            0 => {
                warpgroup::shrink_registers::<40>();
                if thread_idx().x < WARP_SIZE && Warp::ALL.elect() {
                    produce(a, b, stages, sizes);
                }
            }
            group => {
                warpgroup::grow_registers::<232>();
                consume(
                    (group as usize - 1) % CONSUMERS as usize,
                    stages,
                    pieces,
                    c,
                    sizes,
                );
            }
        }
    }
}

/// A place in the ring, as the number of stages that have gone by.
#[derive(Clone, Copy, Default)]
struct Position(u32);

impl Position {
    #[inline(always)]
    fn stage(self) -> usize {
        self.0 as usize % STAGES
    }

    /// That of this lap's phases.
    #[inline(always)]
    fn parity(self) -> bool {
        self.0 / STAGES as u32 % 2 == 1
    }

    /// Moves on, and returns where it was.
    #[inline(always)]
    fn advance(&mut self) -> Self {
        core::mem::replace(self, Self(self.0.wrapping_add(1)))
    }
}

/// The corners of this block's tiles of `c`.
///
/// Clusters take their tiles down a band of a few rows and then along it. Those that run at once then
/// cover a square, and find most of their `a` and `b` in the L2 cache.
#[inline(always)]
fn tiles(sizes: Sizes) -> impl Iterator<Item = [i32; 2]> {
    const BAND: u32 = 8;
    let (down, across) = (
        sizes.m.div_ceil(CLUSTER * ROWS as u32),
        sizes.n.div_ceil(COLUMNS as u32).max(1),
    );
    // ptxas keeps the loops in uniform registers only if these come from the block's index, and not the cluster's.
    let (mut next, rank) = (block_idx().x / CLUSTER, block_idx().x % CLUSTER);
    core::iter::from_fn(move || {
        let index = next;
        next += grid_dim().x / CLUSTER;
        let (top, within) = (index / (BAND * across) * BAND, index % (BAND * across));
        let height = down.saturating_sub(top).clamp(1, BAND);
        let (row, column) = ((top + within % height) * CLUSTER + rank, within / height);
        (index < down * across)
            .then_some([row as i32 * ROWS as i32, column as i32 * COLUMNS as i32])
    })
}

#[inline(always)]
unsafe fn produce(
    a: &TensorMap<ATile>,
    b: &TensorMap<BShare>,
    stages: &Shared<[(ATile, BTile); STAGES]>,
    sizes: Sizes,
) {
    let (share, mut next) = (
        (cluster::block_rank() % CLUSTER) as usize,
        Position::default(),
    );
    for [row, column] in tiles(sizes) {
        for step in 0..sizes.k.div_ceil(DEPTH as u32) {
            let (at, k) = (next.advance(), step as i32 * DEPTH as i32);
            let ((a_tile, b_tile), full) = (stages[at.stage()].parts(), &FULL[at.stage()]);
            EMPTY[at.stage()].wait(!at.parity());
            full.arrive_expecting(ATile::BYTES + BTile::BYTES);
            unsafe {
                a.at([row, k]).load(a_tile, full);
                b.at([column + (share * BShare::ROWS) as i32, k]).multicast(
                    b_tile.band(share),
                    full,
                    (1 << CLUSTER) - 1,
                );
            }
        }
    }
    // This block must outlast the other's arrivals at its barriers.
    for _ in 0..STAGES {
        let at = next.advance();
        EMPTY[at.stage()].wait(!at.parity());
    }
}

/// Works out 64 rows of each tile.
#[inline(always)]
unsafe fn consume(
    group: usize,
    stages: &Shared<[(ATile, BTile); STAGES]>,
    pieces: &Shared<[[CPiece; 2]; ROWS / 16]>,
    c: &TensorMapMut<CPiece>,
    sizes: Sizes,
) {
    let thread = thread_idx().x % warpgroup::SIZE;
    let warp = group * 4 + (thread / WARP_SIZE) as usize;
    let mut next = Position::default();
    for [row, column] in tiles(sizes) {
        let (mut sums, mut last) = ([0.0; COLUMNS / 2], next);
        for step in unroll_by::<1, _>(0..sizes.k.div_ceil(DEPTH as u32)) {
            let at = next.advance();
            let (a, b) = stages[at.stage()].parts();
            let (a, b) = (a.rows(group * 64), b.rows::<COLUMNS>(0));
            FULL[at.stage()].wait(at.parity());
            unsafe {
                wgmma::fence(&mut sums);
                for i in unroll(0..DEPTH / 16) {
                    wgmma::multiply(&mut sums, a.step(i), b.step(i), true);
                }
                wgmma::commit();
                // This stage's products keep the tensor cores busy while the last is handed back.
                wgmma::wait::<1>(());
                if step > 0 {
                    release(last, thread);
                }
            }
            last = at;
        }
        unsafe {
            wgmma::wait::<0>(&mut sums);
            release(last, thread);
            store(&sums, &pieces[warp], c, [row + 16 * warp as i32, column]);
        }
    }
    bulk::wait::<0>();
}

/// Tells the producers of all blocks that this warpgroup is done with a stage.
#[inline(always)]
unsafe fn release(at: Position, thread: u32) {
    if thread < CLUSTER {
        unsafe { cluster::remote(thread, &EMPTY[at.stage()]).arrive() };
    }
}

/// Rounds a warp's 16 rows, and sends them to `c` by way of shared memory.
#[inline(always)]
unsafe fn store(
    sums: &[f32; COLUMNS / 2],
    pieces: &Shared<[CPiece; 2]>,
    c: &TensorMapMut<CPiece>,
    [row, column]: [i32; 2],
) {
    let lane = lane_id() as usize;
    for index in unroll(0..COLUMNS / CPiece::COLUMNS) {
        let piece = &pieces[index % 2];
        bulk::wait_read::<1>();
        Warp::ALL.sync();
        for square in unroll(0..CPiece::COLUMNS / 16) {
            let first = (index * CPiece::COLUMNS + square * 16) / 2;
            let pair = |i: usize| Bf16x2::from_f32(sums[first + i], sums[first + i + 1]).to_bits();
            let place = piece.at(lane % 16, square * 16 + lane / 16 * 8);
            unsafe { mma::store_matrix_x4(place, U32x4::new(pair(0), pair(2), pair(4), pair(6))) };
        }
        bulk::fence();
        Warp::ALL.sync();
        if Warp::ALL.elect() {
            unsafe {
                c.at([row, column + (index * CPiece::COLUMNS) as i32])
                    .store(piece)
            };
            bulk::commit();
        }
    }
}

#[cfg(not(target_arch = "nvptx64"))]
pub use host::multiply;

#[cfg(not(target_arch = "nvptx64"))]
mod host {
    use super::*;
    use ptxlink_device::Error;
    use ptxlink_device::cudarc::driver::sys::CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT as MULTIPROCESSORS;
    use ptxlink_device::cudarc::driver::{CudaSlice, CudaStream};

    /// Starts `c = a × bᵀ` on a stream.
    pub fn multiply(
        stream: &CudaStream,
        a: &CudaSlice<Bf16>,
        b: &CudaSlice<Bf16>,
        c: &mut CudaSlice<Bf16>,
        sizes: Sizes,
    ) -> Result<(), Error> {
        let blocks = stream.context().attribute(MULTIPROCESSORS)? as u32 / CLUSTER * CLUSTER;
        let grid = Grid::new(blocks, THREADS).shared_memory(size_of::<Memory>());
        let [m, n, k] = [sizes.m, sizes.n, sizes.k].map(|size| size as usize);
        matmul::launch(stream, grid, (a, [m, k]), (b, [n, k]), (c, [m, n]), sizes)
    }
}
