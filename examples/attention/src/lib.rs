//! The forward pass of causal attention for Hopper, in bf16 with heads of 128: `softmax(q × kᵀ / √128) × v`.
//!
//! The scores are never stored. A block takes 128 queries, goes through their keys a tile at a time, and
//! corrects what it has summed whenever a row's greatest score grows. One thread loads the tiles, and two
//! warpgroups have 64 queries each. The exponentials take half as long as the products, and are hidden twice:
//! each warpgroup works on a tile's scores while it multiplies the last tile's values, and the two take turns
//! at starting products.

#![cfg_attr(target_arch = "nvptx64", no_std)]
use ptxlink_device::prelude::*;
use ptxlink_device::tensor::{Swizzled, TensorMap, TensorMapMut, Tile};
use ptxlink_device::warpgroup::NamedBarrier;

pub const HEAD_SIZE: usize = 128;
/// The tokens in a tile.
const TOKENS: usize = 128;
const CONSUMERS: u32 = 2;
const WARPS: usize = 4 * CONSUMERS as usize;
const THREADS: u32 = (1 + CONSUMERS) * warpgroup::SIZE;
/// Turns a score into a power of two: log₂ e / √128.
const SCALE: f32 = core::f32::consts::LOG2_E / (8.0 * core::f32::consts::SQRT_2);

/// A swizzled row has at most 64 elements, so a tile is two halves side by side.
type Half = Swizzled<Bf16, TOKENS, 64>;
/// Half of one warp's results.
type Piece = Swizzled<Bf16, 16, 64>;
type Memory = (
    [[Half; 2]; 1],
    [[Half; 2]; 2],
    [[Half; 2]; 2],
    [[Piece; 2]; WARPS],
);

/// Each tensor is heads × tokens × 128. The heads are those of all sequences.
#[derive(Clone, Copy, Debug, Plain)]
#[repr(C)]
pub struct Sizes {
    pub heads: u32,
    pub tokens: u32,
}

#[kernel(block = THREADS, min_blocks = 1)]
pub fn attention(
    q: &TensorMap<Half, 3>,
    k: &TensorMap<Half, 3>,
    v: &TensorMap<Half, 3>,
    out: &TensorMapMut<Piece, 3>,
    sizes: Sizes,
) {
    shared! {
        static QUERIES: [[Mbarrier; 2]; 1];
        static KEYS: [[Mbarrier; 2]; 2];
        static VALUES: [[Mbarrier; 2]; 2];
    }
    let (queries, keys, values, pieces) = dynamic_shared::<Memory>()[0].parts();
    let (mut queries, mut keys, mut values) = (
        Ring::new(queries, &QUERIES),
        Ring::new(keys, &KEYS),
        Ring::new(values, &VALUES),
    );
    sync_threads();

    // SAFETY: each branch has whole warpgroups. The rings keep a tile's copies and its products apart.
    unsafe {
        match warpgroup::index() {
            0 => {
                warpgroup::shrink_registers::<24>();
                if thread_idx().x < WARP_SIZE && Warp::ALL.elect() {
                    for (head, tile) in work(sizes) {
                        queries.load(q, head, tile);
                        for tile in (0..tile + 1).rev() {
                            keys.load(k, head, tile);
                            values.load(v, head, tile);
                        }
                    }
                }
            }
            group => {
                warpgroup::grow_registers::<240>();
                consume(
                    (group - 1) % CONSUMERS,
                    queries,
                    keys,
                    values,
                    pieces,
                    out,
                    sizes,
                );
            }
        }
    }
}

/// This block's heads and tiles of queries.
///
/// A later tile has more keys before it, so each goes with the one as far from the other end, and all
/// pairs take as long. Blocks that run at once share a few heads, which stay in the L2 cache.
#[inline(always)]
fn work(sizes: Sizes) -> impl Iterator<Item = (u32, u32)> {
    let tiles = sizes.tokens.div_ceil(TOKENS as u32).max(1);
    let (pairs, mut pair, mut is_second) = (tiles.div_ceil(2), block_idx().x, false);
    core::iter::from_fn(move || {
        let (head, early) = (pair / pairs.max(1), pair % pairs.max(1));
        let tile = if is_second { early } else { tiles - 1 - early };
        // The middle tile of an odd number is its own pair.
        is_second = tile != early;
        if !is_second {
            pair += grid_dim().x;
        }
        (head < sizes.heads).then_some((head, tile))
    })
}

/// A queue of tiles from the producer to the consumers. Each thread has its own place in it.
struct Ring<'a, const STAGES: usize> {
    tiles: &'a Shared<[[Half; 2]; STAGES]>,
    /// For each stage, one for when it is full and one for when it is empty.
    barriers: &'a Shared<[[Mbarrier; 2]; STAGES]>,
    count: u32,
}

impl<'a, const STAGES: usize> Ring<'a, STAGES> {
    #[inline(always)]
    fn new(
        tiles: &'a Shared<[[Half; 2]; STAGES]>,
        barriers: &'a Shared<[[Mbarrier; 2]; STAGES]>,
    ) -> Self {
        if thread_idx().x == 0 {
            for stage in barriers.iter() {
                stage[0].init(1);
                stage[1].init(WARPS as u32);
            }
        }
        Self {
            tiles,
            barriers,
            count: 0,
        }
    }

    /// The present stage's tile, its barriers, and the parity of this lap.
    #[inline(always)]
    fn stage(&self) -> (&'a Shared<[Half; 2]>, &'a [Shared<Mbarrier>; 2], bool) {
        let stage = self.count as usize % STAGES;
        (
            &self.tiles[stage],
            &self.barriers[stage],
            self.count / STAGES as u32 % 2 == 1,
        )
    }

    /// Starts to fill the next stage, once it is empty.
    #[inline(always)]
    unsafe fn load(&mut self, from: &TensorMap<Half, 3>, head: u32, tile: u32) {
        let (halves, [full, empty], parity) = self.stage();
        empty.wait(!parity);
        full.arrive_expecting(2 * Half::BYTES);
        for half in 0..2 {
            unsafe {
                from.at([head as i32, tile as i32 * TOKENS as i32, 64 * half as i32])
                    .load(&halves[half], full)
            };
        }
        self.count = self.count.wrapping_add(1);
    }

    /// Waits for the next tile.
    #[inline(always)]
    fn front(&self) -> &'a Shared<[Half; 2]> {
        let (tile, [full, _], parity) = self.stage();
        full.wait(parity);
        tile
    }

    /// Hands it back, for this warp.
    #[inline(always)]
    fn pop(&mut self) {
        let (_, [_, empty], _) = self.stage();
        if Warp::ALL.elect() {
            empty.arrive();
        }
        self.count = self.count.wrapping_add(1);
    }
}

/// A thread's share of a warpgroup's 64 × 128 numbers: 32 from each of two rows.
type Sums = [f32; 64];
/// The same in bf16, as the tensor cores take them: four words for each 16 columns.
type Rounded = [[u32; 4]; 8];

/// Which of its two rows a thread's sum is in.
const fn row_of(sum: usize) -> usize {
    sum / 2 % 2
}

#[inline(always)]
unsafe fn consume(
    group: u32,
    mut queries: Ring<1>,
    mut keys: Ring<2>,
    mut values: Ring<2>,
    pieces: &Shared<[[Piece; 2]; WARPS]>,
    out: &TensorMapMut<Piece, 3>,
    sizes: Sizes,
) {
    let warp = group * 4 + thread_idx().x / WARP_SIZE % 4;
    let turn = |group: u32| NamedBarrier::new(1 + group % CONSUMERS, CONSUMERS * warpgroup::SIZE);
    if group == 1 {
        unsafe { turn(0).arrive() };
    }
    let mut scores = [0.0; 64];
    for (head, tile) in work(sizes) {
        let (q, mut softmax, mut sums) = (queries.front(), Softmax::START, [0.0; 64]);
        unsafe {
            // Keys go from the diagonal back, so that only this first tile needs a mask.
            start_scores(&mut scores, q, group, keys.front());
            wgmma::wait::<0>(&mut scores);
            keys.pop();
            mask(&mut scores, warp);
            softmax.absorb(&mut scores);
            let mut weights = round(&scores);

            for _ in unroll_by::<1, _>(0..tile) {
                let k = keys.front();
                turn(group).sync();
                start_scores(&mut scores, q, group, k);
                start_sums(&mut sums, &mut weights, values.front());
                turn(group + 1).arrive();

                wgmma::wait::<1>(&mut scores);
                keys.pop();
                let corrections = softmax.absorb(&mut scores);

                wgmma::wait::<0>((&mut sums, &mut weights));
                values.pop();
                weights = round(&scores);
                scale(&mut sums, corrections);
            }

            queries.pop();
            start_sums(&mut sums, &mut weights, values.front());
            let factors = softmax.finish();
            wgmma::wait::<0>((&mut sums, &mut weights));
            values.pop();
            scale(&mut sums, factors);
            store(
                &round(&sums),
                &pieces[warp as usize],
                out,
                head,
                tile * TOKENS as u32 + 16 * warp,
            );
        }
    }
    if group == 0 {
        unsafe { turn(0).sync() };
    }
    bulk::wait::<0>();
}

/// Starts `scores = q × kᵀ`, for this warpgroup's queries.
#[inline(always)]
unsafe fn start_scores(
    scores: &mut Sums,
    q: &Shared<[Half; 2]>,
    group: u32,
    k: &Shared<[Half; 2]>,
) {
    unsafe {
        wgmma::fence(&mut *scores);
        for i in unroll(0..HEAD_SIZE / 16) {
            let (q, k) = (
                q[i / 4].rows(64 * group as usize),
                k[i / 4].rows::<TOKENS>(0),
            );
            wgmma::multiply(scores, q.step(i % 4), k.step(i % 4), i > 0);
        }
        wgmma::commit();
    }
}

/// Starts `sums += weights × v`.
#[inline(always)]
unsafe fn start_sums(sums: &mut Sums, weights: &mut Rounded, v: &Shared<[Half; 2]>) {
    unsafe {
        wgmma::fence((&mut *sums, &mut *weights));
        for i in unroll(0..TOKENS / 16) {
            wgmma::multiply(sums, weights[i], v.columns::<HEAD_SIZE>().step(i), true);
        }
        wgmma::commit();
    }
}

/// Hides from each query the keys that come after it, in the tile on the diagonal.
#[inline(always)]
fn mask(scores: &mut Sums, warp: u32) {
    // How far this thread's first row is past its first column.
    let lead = (16 * warp + lane_id() / 4) as i32 - (lane_id() % 4 * 2) as i32;
    for i in unroll(0..scores.len()) {
        if (i / 4 * 8 + i % 2) as i32 - 8 * row_of(i) as i32 > lead {
            scores[i] = f32::NEG_INFINITY;
        }
    }
}

/// What is known so far of a thread's two rows. Four neighbouring lanes share them.
struct Softmax {
    greatest: [f32; 2],
    /// Of this lane's weights alone.
    totals: [f32; 2],
}

impl Softmax {
    const START: Self = Self {
        greatest: [f32::NEG_INFINITY; 2],
        totals: [0.0; 2],
    };

    /// Turns scores into weights of at most 1, and returns what each row's earlier sums must be multiplied by.
    #[inline(always)]
    fn absorb(&mut self, scores: &mut Sums) -> [f32; 2] {
        let (before, mut corrections) = (self.greatest, [0.0; 2]);
        for i in unroll(0..scores.len()) {
            self.greatest[row_of(i)] = self.greatest[row_of(i)].max(scores[i]);
        }
        for row in unroll(0..2) {
            self.greatest[row] = across_row(self.greatest[row], f32::max);
            corrections[row] = exp2((before[row] - self.greatest[row]) * SCALE);
            self.totals[row] *= corrections[row];
        }
        for i in unroll(0..scores.len()) {
            scores[i] = exp2(scores[i].mul_add(SCALE, -SCALE * self.greatest[row_of(i)]));
            self.totals[row_of(i)] += scores[i];
        }
        corrections
    }

    /// What makes each row's weights add up to 1.
    #[inline(always)]
    fn finish(&self) -> [f32; 2] {
        let factor = |row: usize| fast::div(1.0, across_row(self.totals[row], |a, b| a + b));
        [factor(0), factor(1)]
    }
}

#[inline(always)]
fn across_row(x: f32, combine: impl Fn(f32, f32) -> f32) -> f32 {
    let x = combine(x, Warp::ALL.shuffle_xor(x, 1));
    combine(x, Warp::ALL.shuffle_xor(x, 2))
}

/// One instruction, where `fast::exp2` spends two more on results that are too small to matter here.
#[inline(always)]
fn exp2(mut x: f32) -> f32 {
    unsafe { ptx!("ex2.approx.ftz.f32 {0}, {0};", inlateout(reg32) x, options(pure, nomem)) };
    x
}

#[inline(always)]
fn scale(sums: &mut Sums, factors: [f32; 2]) {
    for i in unroll(0..sums.len()) {
        sums[i] *= factors[row_of(i)];
    }
}

#[inline(always)]
fn round(sums: &Sums) -> Rounded {
    let mut words = Rounded::default();
    for i in unroll(0..sums.len() / 2) {
        words[i / 4][i % 4] = Bf16x2::from_f32(sums[2 * i], sums[2 * i + 1]).to_bits();
    }
    words
}

/// Sends a warp's 16 rows to `out`, by way of shared memory.
#[inline(always)]
unsafe fn store(
    results: &Rounded,
    pieces: &Shared<[Piece; 2]>,
    out: &TensorMapMut<Piece, 3>,
    head: u32,
    token: u32,
) {
    let lane = lane_id() as usize;
    bulk::wait_read::<0>();
    Warp::ALL.sync();
    for i in unroll(0..results.len()) {
        unsafe {
            mma::store_matrix_x4(
                pieces[i / 4].at(lane % 16, i % 4 * 16 + lane / 16 * 8),
                results[i].into(),
            )
        };
    }
    bulk::fence();
    Warp::ALL.sync();
    if Warp::ALL.elect() {
        for half in 0..2 {
            unsafe {
                out.at([head as i32, token as i32, 64 * half as i32])
                    .store(&pieces[half])
            };
        }
        bulk::commit();
    }
}

#[cfg(not(target_arch = "nvptx64"))]
pub use host::attend;

#[cfg(not(target_arch = "nvptx64"))]
mod host {
    use super::*;
    use ptxlink_device::Error;
    use ptxlink_device::cudarc::driver::sys::CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT as MULTIPROCESSORS;
    use ptxlink_device::cudarc::driver::{CudaSlice, CudaStream};

    /// Starts the pass on a stream.
    pub fn attend(
        stream: &CudaStream,
        [q, k, v]: &[CudaSlice<Bf16>; 3],
        out: &mut CudaSlice<Bf16>,
        sizes: Sizes,
    ) -> Result<(), Error> {
        let blocks = stream.context().attribute(MULTIPROCESSORS)? as u32;
        let grid = Grid::new(blocks, THREADS).shared_memory(size_of::<Memory>());
        let extents = [sizes.heads as usize, sizes.tokens as usize, HEAD_SIZE];
        attention::launch(
            stream,
            grid,
            (q, extents),
            (k, extents),
            (v, extents),
            (out, extents),
            sizes,
        )
    }
}
