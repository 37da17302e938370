//! A kernel for each thing that `launch` must see to.
#![cfg_attr(target_arch = "nvptx64", no_std)]

use core::ops::Add;
use core::sync::atomic::{AtomicU32, Ordering};
use ptxlink_device::prelude::*;

#[kernel]
pub fn saxpy(a: f32, x: &[f32], y: Out<f32>) {
    for (i, y) in y.grid_stride() {
        *y += a * x[i];
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Plain)]
#[repr(u8)]
pub enum Step {
    Keep,
    Add(u16),
    Scale { by: f64, flip: bool },
}

#[derive(Clone, Copy, Debug, PartialEq, Plain)]
#[repr(C)]
pub struct Odd {
    pub small: u8,
    pub wide: u128,
    pub pair: (char, i16),
    pub step: Step,
}

/// Has a parameter of each kind.
#[kernel(block = 1)]
#[expect(clippy::too_many_arguments)]
pub fn parameters(
    flag: bool,
    _: (),
    odd: Odd,
    half: F16,
    array: [u16; 3],
    one: &u8,
    two: &[i64; 2],
    count: &AtomicU32,
    out: Out<Odd, PerThread>,
) {
    count.fetch_add(
        u32::from(flag)
            + half.to_f32() as u32
            + u32::from(array[2])
            + u32::from(*one)
            + two[1] as u32,
        Ordering::Relaxed,
    );
    if let Some((_, out)) = out.element() {
        *out = odd;
    }
}

/// Passes a value with padding round a warp, and then back through shared memory.
#[kernel(block = 32)]
pub fn exchange(values: Out<[Odd; 2], PerThread>) {
    shared! { static ALL: [Odd; 32]; }
    let Some((i, [near, far])) = values.element() else {
        return;
    };
    ALL[i].store(*near);
    *near = Warp::ALL.shuffle_xor(*near, 1);
    sync_threads();
    *far = ALL[31 - i].load();
}

fn block_sum<T: Plain + Add<Output = T>, const N: usize>(own: T) -> T {
    shared! { static PARTS: [T; N]; }
    PARTS[thread_idx().x as usize].store(own);
    sync_threads();
    PARTS.iter().map(Shared::load).reduce(Add::add).unwrap()
}

#[kernel(for T in [f32, F16, u64], N in [64, 128], block = N)]
pub fn block_sums<T: Plain + Add<Output = T>, const N: usize>(x: &[T], sums: Out<T, PerBlock>) {
    shared! { static REVERSED: [T; N]; }
    let t = thread_idx().x as usize;
    REVERSED[N - 1 - t].store(x[global_index()]);
    sync_threads();
    let total = block_sum::<T, N>(REVERSED[t].load());
    if let Some((_, sum)) = sums.element() {
        *sum = total;
    }
}

#[kernel]
pub fn chunks(values: Out<u32, Chunks<3>>) {
    for (first, chunk) in values.grid_stride() {
        chunk.fill((first + chunk.len()) as u32);
    }
}

#[kernel]
pub fn rows(matrix: Out<u32, Rows>) {
    if let Some((y, row)) = matrix.row() {
        row.for_each(|(x, value)| *value += (100 * y + x) as u32);
    }
}

#[kernel]
pub fn tiles(matrix: Out<u32, Tiles<2, 3>>) {
    let (left, top) = matrix.origin();
    matrix.for_each(|x, y, value| *value += (100 * (top + y) + left + x) as u32);
}

/// Reverses as many words as dynamic shared memory holds.
#[kernel]
pub fn reverse(mut values: Out<u32>) {
    let all = dynamic_shared::<u32>();
    for (i, value) in values.reborrow().grid_stride() {
        all[i].store(*value);
    }
    sync_threads();
    for (i, value) in values.grid_stride() {
        *value = all[all.len() - 1 - i].load();
    }
}

#[kernel]
pub fn count_blocks(count: &Atomic<u32>, seen: Out<u32, PerBlock>) {
    if thread_idx().x == 0 {
        count.fetch_add(1);
    }
    cg::this_grid().sync();
    if let Some((_, seen)) = seen.element() {
        *seen = count.load();
    }
}

fn note_rank(ranks: Out<u32, PerBlock>) {
    let cluster = cg::this_cluster();
    cluster.sync();
    if let Some((_, rank)) = ranks.element() {
        *rank = cluster.block_rank();
    }
}

#[kernel(cluster = 2)]
pub fn pair_ranks(ranks: Out<u32, PerBlock>) {
    note_rank(ranks);
}

#[kernel]
pub fn cluster_ranks(ranks: Out<u32, PerBlock>) {
    note_rank(ranks);
}

constant! { pub static WEIGHTS: [f32; 2] = [1.0, 2.0]; }

#[kernel]
pub fn weigh(values: Out<f32>) {
    for (i, value) in values.grid_stride() {
        *value = WEIGHTS[i % 2];
    }
}

#[kernel]
pub fn shift_twice(values: Out<u32>) {
    for (_, x) in values.grid_stride() {
        *x = library::shifted(library::shifted(*x));
    }
}

static LAUNCHES: Atomic<u32> = Atomic::new(0);

/// Counts its launches, which shows whether the module was loaded again.
#[kernel(block = 1)]
pub fn tally(count: &Atomic<u32>) {
    count.store(LAUNCHES.fetch_add(1) + 1);
}

/// Recurses, and so needs more stack than the driver gives unasked.
#[kernel(block = 1)]
pub fn sort(values: Out<u32, Chunks<10_000>>) {
    for (_, chunk) in values.grid_stride() {
        chunk.sort_unstable();
    }
}

/// # Safety
/// `from` and `to` must have an element for each thread.
#[kernel]
pub unsafe fn scatter(from: *const u32, to: *mut u32, mirror: Out<u32>) {
    let i = global_index();
    unsafe {
        *to.add(i) = *from.add(i) + 1;
        mirror.write(mirror.len() - 1 - i, *from.add(i));
    }
}

/// Keeps so many numbers in registers that a block cannot have 1,024 threads.
#[kernel]
pub fn hungry(rounds: u32, values: Out<[f64; 48], PerThread>) {
    if let Some((_, values)) = values.element() {
        let mut own = *values;
        for _ in 0..rounds {
            for i in 0..48 {
                own[i] *= own[(i + 1) % 48];
            }
        }
        *values = own;
    }
}
