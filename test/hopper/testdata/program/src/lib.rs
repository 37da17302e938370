//! Kernels that use each of the device crate's functions for Hopper. twins.cu has the same in CUDA C++.

#![cfg_attr(target_arch = "nvptx64", no_std)]
#![allow(clippy::missing_safety_doc)]
use ptxlink_device::cache::Policy;
use ptxlink_device::fp8::*;
use ptxlink_device::prelude::*;
use ptxlink_device::tensor::{RowMajor, Swizzled, TensorMap, TensorMapMut, Tile};
use ptxlink_device::warpgroup::NamedBarrier;
use ptxlink_device::{packed, time};

/// Where a thread's next result goes.
struct Results(*mut u64);

impl Results {
    fn new(out: *mut u64) -> Self {
        Self(out.wrapping_add(global_index()))
    }

    fn put(&mut self, value: impl Into<u64>) {
        unsafe { self.0.write(value.into()) };
        self.0 = self.0.wrapping_add(global_size());
    }

    /// All NaNs are one.
    fn float(&mut self, x: f32) {
        self.put(if x.is_nan() { u32::MAX } else { x.to_bits() });
    }

    fn words(&mut self, v: U32x4) {
        v.to_array().into_iter().for_each(|word| self.put(word));
    }
}

fn thread() -> usize {
    thread_idx().x as usize
}

/// What also runs on the host.
#[kernel(block = 128)]
pub unsafe fn numbers(words: &[u32], out: *mut u64) {
    let (mut out, own) = (Results::new(out), &words[4 * global_index()..][..4]);
    let (a, b, c, d) = (own[0], own[1], own[2], own[3]);
    let (x, y) = (f32::from_bits(a), f32::from_bits(b));
    macro_rules! eights {
        ($($scalar:ident $pair:ident),*) => {$(
            out.put($scalar::from_f32(x).to_bits());
            out.put($pair::from_f32(x, y).to_bits());
            out.put($pair::from_f16x2(F16x2::from_bits(c)).to_bits());
            out.float($scalar::from_bits(c as u8).to_f32());
            out.float($pair::from_bits(c as u16).to_f16x2().high().to_f32());
            out.float($scalar::MAX.into());
        )*};
    }
    eights!(F8E4M3 F8E4M3x2, F8E5M2 F8E5M2x2);
    macro_rules! halves {
        ($($scalar:ident $pair:ident),*) => {$(
            out.float($scalar::from_f32_saturating(x).to_f32());
            for pair in [$pair::from_f32_saturating(x, y), $pair::from_f32_relu(x, y)] {
                out.float(pair.low().to_f32());
                out.float(pair.high().to_f32());
            }
        )*};
    }
    halves!(F16 F16x2, Bf16 Bf16x2);

    out.put(packed::dp4a_i8(c, d, a as i32) as u32);
    out.put(packed::dp4a_u8(c, d, a));
    out.put(packed::dp4a_u8_i8(c, d, a as i32) as u32);
    out.put(packed::permute(a, c, d & 0x7777));
    out.put(packed::permute(a, c, d));
    let four = [c as i32 >> 23, d as i32 >> 22, c as i8 as i32, d as i32];
    out.put(packed::saturate_i8x4(four));
    out.put(packed::saturate_u8x4(four));
    out.put(packed::saturate_i16x2([c as i32 >> 15, d as i32 >> 14]));
    out.put(packed::saturate_u16x2([c as i32 >> 15, d as i32 >> 14]));
    out.put(packed::round_to_i8(x) as u8);
    out.put(packed::round_to_u8(x));

    out.put(Warp::ALL.elect());
    let odd = Warp::from_mask(Warp::ALL.ballot(c & 1 != 0));
    out.put(c & 1 != 0 && odd.elect());

    let vector = unsafe { &*own.as_ptr().cast::<U32x4>() };
    cache::prefetch(vector);
    out.words(cache::load_streaming(vector));
    out.put(cache::load_past_l1(&own[1]));
    out.put(cache::load_streaming(unsafe {
        &*own.as_ptr().cast::<u8>()
    }));
    out.put(cache::load_past_l1(unsafe { &*own.as_ptr().cast::<u16>() }));
    out.put(unsafe { Policy::evict_first().load(&*own.as_ptr().cast::<u64>()) });
    let mut local = U32x4::splat(0);
    cache::store_streaming(&mut local, *vector);
    out.words(local);
    let mut place = || {
        let place = out.0;
        out.put(0u8);
        place
    };
    unsafe {
        cache::store_streaming(&mut *place().cast(), c as u8);
        cache::store_past_l1(&mut *place().cast(), c as u16);
        Policy::evict_last().store(&mut *place().cast(), c);
        Policy::evict_normal().store(&mut *place(), u64::from(c) << 9);
    }

    let mut hash = 0u32;
    for i in unroll(0..4) {
        hash = hash.rotate_left(5) ^ own[i];
    }
    for i in unroll_by::<4, _>(0..c % 19) {
        hash = hash.wrapping_mul(31) ^ i;
    }
    out.put(hash);

    let before = (time::clock(), time::clock64(), time::global_timer());
    while time::global_timer() - before.2 < 2000 {
        time::nanosleep(500);
    }
    out.put(time::clock().wrapping_sub(before.0) as i32 > 0 && time::clock64() > before.1);
}

#[derive(Clone, Copy, Plain)]
#[repr(C, align(128))]
pub struct Wide(pub [u32; 40]);

#[repr(C, align(1024))]
struct Page(u8);

#[repr(C, align(4096))]
struct Pages(u8);

#[kernel(block = 128)]
pub unsafe fn alignments(before: u8, wide: Wide, after: u16, out: *mut u64) {
    shared! { static FIRST: u32; }
    let mut out = Results::new(out);
    out.put(wide.0[thread() % 40] + u32::from(before) + u32::from(after));
    FIRST.store(0);
    let address = |place: *const u8| core::hint::black_box(place).addr() as u64;
    out.put(address((&raw const wide).cast()) % 128);
    out.put(address(dynamic_shared::<Page>().as_ptr().cast()) % 1024 + u64::from(FIRST.load()));
    out.put(address(dynamic_shared::<Pages>()[0].as_ptr().cast()) % 4096);
    out.put(arch::sm());
    out.put(arch::is_specific() && arch::is_family_specific());
}

/// One warpgroup hands words to the other.
#[kernel(block = 256, max_registers = 128)]
pub unsafe fn roles(words: &[u32], out: *mut u64) {
    shared! { static BARRIERS: [Mbarrier; 2]; static WORDS: [u32; 128]; }
    let (mut out, full, empty, place) = (
        Results::new(out),
        &BARRIERS[0],
        &BARRIERS[1],
        &WORDS[thread() % 128],
    );
    if thread() == 0 {
        full.init(128);
        empty.init(128);
    }
    sync_threads();
    out.put(warpgroup::index());
    out.put(!full.has_ended(false) && full.has_ended(true));
    sync_threads();
    let mut sum = 0u32;
    if warpgroup::index() == 0 {
        unsafe { warpgroup::shrink_registers::<96>() };
        for round in 0..5 {
            empty.wait(round % 2 == 0);
            place.store(words[round * 128 + thread()]);
            full.arrive();
        }
        empty.wait(false);
        place.store(thread() as u32);
        unsafe { NamedBarrier::new(3, 256).arrive() };
    } else {
        unsafe { warpgroup::grow_registers::<160>() };
        for round in 0..5 {
            full.wait(round % 2 == 1);
            sum = sum.rotate_left(3) ^ WORDS[255 - thread()].load();
            empty.arrive();
        }
        unsafe { NamedBarrier::new(3, 256).sync() };
        sum ^= place.load();
        if thread() == 128 {
            full.invalidate();
        }
    }
    out.put(sum);
}

#[kernel(block = 128, cluster = 2)]
pub unsafe fn clusters(words: &[u32], out: *mut u64) {
    shared! { static BARRIERS: [Mbarrier; 4]; static WORDS: [[u32; 128]; 5]; static WIDE: [u64; 128]; }
    let (mut out, rank, t) = (Results::new(out), cluster::block_rank(), thread());
    let own = &words[128 * block_idx().x as usize..][..128];
    for number in [
        rank,
        cluster::num_blocks(),
        cluster::index().x,
        cluster::index().y,
        cluster::count().x,
        cluster::count().z,
    ] {
        out.put(number);
    }
    if t == 0 {
        BARRIERS.iter().for_each(|barrier| barrier.init(1));
    }
    WORDS[0][t].store(own[t]);
    WIDE[t].store(u64::from(own[t]) << 7);
    bulk::fence();
    cluster::sync();
    unsafe {
        out.put(cluster::remote(rank ^ 1, &WORDS[0][127 - t]).read());
        cluster::remote(rank ^ 1, &WORDS[1][t]).write(!own[t]);
        if t == 0 {
            BARRIERS[0].arrive_expecting(512);
            bulk::load(&WORDS[2][..], own, &BARRIERS[0]);
            BARRIERS[1].expect(512);
            BARRIERS[1].arrive();
            if rank == 1 {
                bulk::multicast(&WORDS[3][..], own, &BARRIERS[1], 0b11);
            }
            BARRIERS[2].arrive_expecting(512);
            bulk::send(rank ^ 1, &WORDS[4][..], &WORDS[0][..], &BARRIERS[2]);
            cluster::remote(rank ^ 1, &BARRIERS[3]).arrive();
            bulk::store(out.0, &WIDE[..]);
            bulk::commit();
            bulk::wait_read::<0>();
            bulk::wait::<0>();
        }
    }
    out.0 = out.0.wrapping_add(global_size());
    BARRIERS.iter().for_each(|barrier| barrier.wait(false));
    cluster::arrive();
    cluster::wait();
    WORDS[1..].iter().for_each(|row| out.put(row[t].load()));
}

#[kernel(block = 128)]
pub unsafe fn fragments(words: &[u32], out: *mut u64) {
    shared! { static ROWS: [U32x4; 128]; }
    let (mut out, row) = (Results::new(out), &ROWS[thread() ^ 5]);
    let v = U32x4::from(core::array::from_fn(|i| words[4 * global_index() + i]));
    macro_rules! store {
        ($($name:ident $fragments:expr),*) => {$(
            row.store(U32x4::splat(0));
            sync_threads();
            unsafe { mma::$name(row, $fragments) };
            sync_threads();
            out.words(ROWS[thread()].load());
            sync_threads();
        )*};
    }
    store!(store_matrix_x2 U32x2::new(v.x, v.y), store_matrix_x2_transposed U32x2::new(v.x, v.y), store_matrix_x4 v, store_matrix_x4_transposed v);
}

/// An element of `wgmma`, made from a number that is small enough for all sums to be exact.
pub trait Small: wgmma::Element<Sum: Default> {
    fn of(n: u8) -> Self;
    fn number(sum: Self::Sum) -> u32;
}

macro_rules! small {
    ($($type:ty: $of:expr),*) => {$(
        impl Small for $type {
            fn of(n: u8) -> Self {
                $of(f32::from(n))
            }

            fn number(sum: Self::Sum) -> u32 {
                sum as u32
            }
        }
    )*};
}

small!(F16: F16::from_f32, Bf16: Bf16::from_f32, f32: |x| x, F8E4M3: F8E4M3::from_f32, F8E5M2: F8E5M2::from_f32, i8: |x| x as i8, u8: |x| x as u8);

/// Element `k` of row or column `i` of `a`, which is matrix 0, or of `b`.
fn element<T: Small>(words: &[u32], matrix: usize, i: usize, k: usize) -> T {
    T::of((words[2 + 4 * (matrix * 128 + i) + 4 * k * 7] % 4) as u8)
}

fn fill<T: Small, const ROWS: usize, const COLUMNS: usize>(
    tile: &Shared<Swizzled<T, ROWS, COLUMNS>>,
    element: impl Fn(usize, usize) -> T,
) {
    for at in (thread()..ROWS * COLUMNS).step_by(128) {
        tile.at(at / COLUMNS, at % COLUMNS)
            .store(element(at / COLUMNS, at % COLUMNS));
    }
}

#[inline(always)]
unsafe fn multiply<T: Small>(
    sums: &mut [T::Sum; 16],
    a: impl wgmma::Left<T>,
    b: wgmma::Step<T, 32, false>,
    adds: bool,
) where
    for<'a> &'a mut [T::Sum; 16]: wgmma::Registers,
{
    unsafe {
        wgmma::fence(&mut *sums);
        wgmma::multiply(sums, a, b, adds);
        wgmma::commit();
        wgmma::wait::<0>(sums);
    }
}

/// Multiplies 64×K by K×32, with `a` in shared memory and then in registers.
#[inline(always)]
unsafe fn product<T: Small, const K: usize>(words: &[u32], out: &mut Results)
where
    for<'a> &'a mut [T::Sum; 16]: wgmma::Registers,
{
    let (a, b) = dynamic_shared::<(Swizzled<T, 72, K>, Swizzled<T, 32, K>)>()[0].parts();
    let each = 4 / size_of::<T>();
    sync_threads();
    fill(a, |row, k| element(words, 0, row.saturating_sub(8), k));
    fill(b, |column, k| element(words, 1, column, k));
    bulk::fence();
    sync_threads();
    for from_registers in [false, true] {
        let mut sums = [T::Sum::default(); 16];
        for step in 0..K / (8 * each) {
            let (row, k) = (
                8 + thread() / 32 * 16 + thread() % 32 / 4,
                (8 * step + thread() % 4) * each,
            );
            let word = |i: usize| unsafe {
                *a.at(row + i % 2 * 8, k + i / 2 * 4 * each)
                    .as_ptr()
                    .cast::<u32>()
            };
            let left = [word(0), word(1), word(2), word(3)];
            unsafe {
                let b = b.rows::<32>(0).step(step);
                match from_registers {
                    true => multiply(&mut sums, left, b, step > 0),
                    false => multiply(&mut sums, a.rows(8).step(step), b, step > 0),
                }
            }
        }
        unroll(0..sums.len()).for_each(|i| out.put(T::number(sums[i])));
    }
}

/// The same with K of 32, from tiles of `WIDTH` columns that have k down them.
#[inline(always)]
unsafe fn transposed<T: Small<Sum = f32>, const WIDTH: usize, const TILES: usize>(
    words: &[u32],
    out: &mut Results,
) {
    let [a, b] = &*dynamic_shared::<[[Swizzled<T, 32, WIDTH>; TILES]; 2]>()[0];
    sync_threads();
    for tile in 0..TILES {
        fill(&a[tile], |k, row| element(words, 0, tile * WIDTH + row, k));
        fill(&b[tile], |k, column| {
            element(words, 1, tile * WIDTH + column, k)
        });
    }
    bulk::fence();
    sync_threads();
    let mut sums = [0.0; 32];
    unsafe {
        wgmma::fence(&mut sums);
        for step in unroll(0..2) {
            wgmma::multiply(
                &mut sums,
                a.columns().step(step),
                b.columns::<64>().step(step),
                true,
            );
        }
        wgmma::commit();
        wgmma::wait::<0>(&mut sums);
    }
    unroll(0..sums.len()).for_each(|i| out.put(T::number(sums[i])));
}

#[kernel(block = 128)]
pub unsafe fn products(words: &[u32], out: *mut u64) {
    let out = &mut Results::new(out);
    unsafe {
        product::<F16, 64>(words, out);
        product::<Bf16, 32>(words, out);
        product::<Bf16, 16>(words, out);
        product::<f32, 32>(words, out);
        product::<F8E4M3, 64>(words, out);
        product::<F8E5M2, 32>(words, out);
        product::<i8, 128>(words, out);
        product::<u8, 64>(words, out);
        transposed::<F16, 64, 1>(words, out);
        transposed::<Bf16, 32, 2>(words, out);
        transposed::<Bf16, 16, 4>(words, out);
    }
}

/// Each map is of the words: as 20×44, as 3×9×24 with gaps, and as 2×2×2×8×16 and 2×4×8×8. The results are 4×256 of `out`.
#[kernel(block = 128, cluster = 2)]
pub unsafe fn tensors(
    plain: &TensorMap<RowMajor<u32, 4, 32>>,
    wide: &TensorMap<Swizzled<u32, 8, 32>, 3>,
    middle: &TensorMap<Swizzled<u32, 8, 16>, 5>,
    narrow: &TensorMap<Swizzled<u32, 16, 8>, 4>,
    stored: &TensorMapMut<RowMajor<u64, 4, 32>>,
    out: *mut u64,
) {
    shared! {
        static FULL: Mbarrier;
        static PLAIN: RowMajor<u32, 4, 32>;
        static WIDE: Swizzled<u32, 16, 32>;
        static MIDDLE: Swizzled<u32, 8, 16>;
        static NARROW: Swizzled<u32, 16, 8>;
        static STORED: RowMajor<u64, 4, 32>;
    }
    let (mut out, block, t) = (Results::new(out), block_idx().x as i32, thread());
    if t == 0 {
        FULL.init(1);
    }
    STORED.at(t / 32, t % 32).store(global_index() as u64);
    bulk::fence();
    cluster::sync();
    if t == 0 {
        plain.prefetch();
        stored.prefetch();
        plain.at([0, 0]).prefetch();
        FULL.arrive_expecting(3 * 512 + Swizzled::<u32, 16, 32>::BYTES);
        unsafe {
            plain
                .at([19 * block - 1, 32 * block - 4])
                .with_policy(Policy::evict_first())
                .load(&PLAIN, &FULL);
            wide.at([2, 8 * block, 0])
                .multicast(WIDE.band(block as usize), &FULL, 0b11);
            middle.at([1, block, 1, 0, 0]).load(&MIDDLE, &FULL);
            narrow.at([block, 3, 0, 0]).load(&NARROW, &FULL);
            stored.at([0, 224 * block + 16]).store(&STORED);
            bulk::commit();
            bulk::wait::<0>();
            stored.at([2, 224 * block + 16]).accumulate(&STORED);
            bulk::commit();
            bulk::wait::<0>();
        }
    }
    FULL.wait(false);
    out.put(PLAIN.at(t / 32, t % 32).load());
    (0..4).for_each(|i| out.put(WIDE.at(4 * i + t / 32, t % 32).load()));
    out.put(MIDDLE.at(t / 16, t % 16).load());
    out.put(NARROW.at(t / 8, t % 8).load());
    cluster::sync();
}
