//! Matrix products that a [warpgroup](crate::warpgroup) starts and the tensor cores make while it goes on. They need sm_90a.
//!
//! One [`multiply`] adds `a × b` to sums in registers. `a` is 64×k, `b` is k×N for a multiple of 8 up to
//! 256, and k is 32 bytes of elements: one *step*. `b` is in a [`Swizzled`] tile, and `a` in one or in registers.
//!
//! Each thread has N / 2 sums. Of thread `t`, sum `i` is that of:
//!
//! - the row `t / 32 * 16 + t % 32 / 4 + i / 2 % 2 * 8`
//! - the column `i / 4 * 8 + t % 4 * 2 + i % 2`
//!
//! ```
//! use ptxlink_device::prelude::*;
//! use ptxlink_device::tensor::Swizzled;
//!
//! /// The product of `a` and the transpose of `b`.
//! #[inline(always)]
//! unsafe fn product(a: &Shared<Swizzled<Bf16, 64, 64>>, b: &Shared<Swizzled<Bf16, 256, 64>>) -> [f32; 128] {
//!     let mut sums = [0.0; 128];
//!     unsafe {
//!         wgmma::fence(&mut sums);
//!         for step in unroll(0..4) {
//!             wgmma::multiply(&mut sums, a.rows(0).step(step), b.rows::<256>(0).step(step), true);
//!         }
//!         wgmma::commit();
//!         wgmma::wait::<0>(&mut sums);
//!     }
//!     sums
//! }
//! ```
//!
//! The elements may be `F16`, `Bf16`, `f32` as tf32, both kinds of fp8, `i8` or `u8`. Shapes that do not agree
//! do not compile. The note on copied calls in [`mma`](crate::mma) holds here too.
//!
//! # Keeping products overlapped
//!
//! All from the fence to the wait must end up in one function, with no call between. Otherwise ptxas makes
//! the products one at a time, and warns of it.
//!
//! - Mark each function between a [`fence`] and its [`wait`] `#[inline(always)]`, and pass both the registers
//!   that they are for.
//! - Index the sums only by constants, as in `for i in unroll(0..128)`. Otherwise they are kept in memory.
//! - Do not use `println!`, the heap or the feature `panic-message` in that kernel, since they make calls.
//!   Bounds checks do no harm.
//!
//! A debug build gives the same results, but makes the products one at a time and reallocates no registers.

use crate::assembly::shared_address;
use crate::fp8::{F8E4M3, F8E5M2};
use crate::tensor::{Swizzled, Tile};
use crate::{Bf16, F16, Shared, ptx};
use core::marker::PhantomData;

/// `EXTENT` rows of `a` or columns of `b` in shared memory, over all of a tile's steps, from [`rows`](Shared::rows) or [`columns`](Shared::columns).
#[derive(Clone, Copy)]
pub struct Matrix<'a, T, const EXTENT: usize, const TRANSPOSED: bool> {
    first: Step<'a, T, EXTENT, TRANSPOSED>,
    steps: usize,
    /// The distance from one step to the next, as a descriptor counts it.
    stride: u32,
}

/// One step of a [`Matrix`], which PTX calls a matrix descriptor.
#[derive(Clone, Copy)]
pub struct Step<'a, T, const EXTENT: usize, const TRANSPOSED: bool> {
    low: u32,
    high: u32,
    tile: PhantomData<&'a T>,
}

/// A descriptor counts in units of so many bytes.
const UNIT: usize = 16;
const STEP_BYTES: usize = 32;

impl<T, const EXTENT: usize, const TRANSPOSED: bool> Matrix<'_, T, EXTENT, TRANSPOSED> {
    #[inline(always)]
    fn new<S: Tile>(address: u32, across: usize, steps: usize, stride: usize) -> Self {
        // Groups of 8 rows follow each other. The top bits are 1, 2 or 3 for rows of 128, 64 or 32 bytes.
        let high = const { (8 * S::SWIZZLE / UNIT) as u32 | (8 - S::SWIZZLE.ilog2()) << 30 };
        // In a cluster an address has the block's rank in its upper bits.
        let low = ((address & 0x3ffff) / UNIT as u32) | (((across / UNIT) as u32) << 16);
        Self {
            first: Step {
                low,
                high,
                tile: PhantomData,
            },
            steps,
            stride: (stride / UNIT) as u32,
        }
    }
}

impl<'a, T, const EXTENT: usize, const TRANSPOSED: bool> Matrix<'a, T, EXTENT, TRANSPOSED> {
    /// The part of it for one [`multiply`].
    ///
    /// # Panics
    /// If the tile has no such step.
    #[inline(always)]
    #[track_caller]
    pub fn step(&self, index: usize) -> Step<'a, T, EXTENT, TRANSPOSED> {
        assert!(index < self.steps, "the tile has no such step");
        Step {
            low: self.first.low + index as u32 * self.stride,
            high: self.first.high,
            tile: PhantomData,
        }
    }
}

impl<T: Element, const ROWS: usize, const COLUMNS: usize> Shared<Swizzled<T, ROWS, COLUMNS>> {
    /// `EXTENT` rows from row `first`, with k along each, for [`multiply`]: rows of `a`, or columns of a `b` that is stored transposed.
    ///
    /// # Panics
    /// Unless `first` is a multiple of 8, and the tile has those rows.
    #[inline(always)]
    #[track_caller]
    pub fn rows<const EXTENT: usize>(&self, first: usize) -> Matrix<'_, T, EXTENT, false> {
        const { assert!(EXTENT <= ROWS, "the tile has too few rows") };
        assert!(
            first.is_multiple_of(8) && first <= ROWS - EXTENT,
            "the rows must be in the tile, from a multiple of 8"
        );
        let row_bytes = Swizzled::<T, ROWS, COLUMNS>::SWIZZLE;
        Matrix::new::<Swizzled<T, ROWS, COLUMNS>>(
            shared_address(self) + (first * row_bytes) as u32,
            UNIT,
            row_bytes / STEP_BYTES,
            STEP_BYTES,
        )
    }
}

impl<T: Element, const ROWS: usize, const COLUMNS: usize, const TILES: usize>
    Shared<[Swizzled<T, ROWS, COLUMNS>; TILES]>
{
    /// All `EXTENT` columns of tiles that lie side by side, with k down each, for [`multiply`]: columns of `b`, or rows of
    /// an `a` that is stored transposed. Only elements of 16 bits can be read this way.
    #[inline(always)]
    pub fn columns<const EXTENT: usize>(&self) -> Matrix<'_, T, EXTENT, true> {
        const {
            assert!(
                size_of::<T>() == 2,
                "only elements of 16 bits can have k down the columns"
            );
            assert!(
                EXTENT == TILES * COLUMNS,
                "the extent must be the number of columns in all the tiles"
            );
        };
        let (row_bytes, rows) = (
            Swizzled::<T, ROWS, COLUMNS>::SWIZZLE,
            STEP_BYTES / size_of::<T>(),
        );
        Matrix::new::<Swizzled<T, ROWS, COLUMNS>>(
            shared_address(self),
            size_of::<Swizzled<T, ROWS, COLUMNS>>(),
            ROWS / rows,
            rows * row_bytes,
        )
    }
}

impl<T, const EXTENT: usize, const TRANSPOSED: bool> Step<'_, T, EXTENT, TRANSPOSED> {
    /// The descriptor, for a [`ptx!`] of your own.
    #[inline(always)]
    pub fn to_bits(self) -> u64 {
        (self.high as u64) << 32 | self.low as u64
    }
}

/// What the tensor cores can multiply. They take an `f32` for a tf32, and so ignore its last 13 bits.
pub trait Element: crate::tensor::Element {
    /// The type of the sums: `i32` for integers, and `f32` for the others.
    type Sum: Copy;

    #[doc(hidden)]
    unsafe fn from_shared<const SUMS: usize, const A: bool, const B: bool>(
        sums: &mut [Self::Sum; SUMS],
        a: u64,
        b: u64,
        adds: bool,
    );

    #[doc(hidden)]
    unsafe fn from_registers<const SUMS: usize, const B: bool>(
        sums: &mut [Self::Sum; SUMS],
        a: [u32; 4],
        b: u64,
        adds: bool,
    );
}

macro_rules! elements {
    ($($type:ty: $sum:ty, $suffix:literal, $shared_end:literal, $registers_end:literal;)*) => {$(
        impl Element for $type {
            type Sum = $sum;

            #[inline(always)]
            #[track_caller]
            unsafe fn from_shared<const SUMS: usize, const A: bool, const B: bool>(sums: &mut [$sum; SUMS], a: u64, b: u64, adds: bool) {
                unsafe {
                    ptx!(
                        concat!("wgmma.mma_async.sync.aligned.m64n{n}", $suffix, " {}, {}, {}, {}", $shared_end),
                        inlateout([reg32; SUMS]) *sums, in(reg64) a, in(reg64) b, in(pred) adds,
                        n = const 2 * SUMS, a = const A as u8, b = const B as u8,
                    )
                }
            }

            #[inline(always)]
            #[track_caller]
            unsafe fn from_registers<const SUMS: usize, const B: bool>(sums: &mut [$sum; SUMS], a: [u32; 4], b: u64, adds: bool) {
                unsafe {
                    ptx!(
                        concat!("wgmma.mma_async.sync.aligned.m64n{n}", $suffix, " {}, {}, {}, {}", $registers_end),
                        inlateout([reg32; SUMS]) *sums, in([reg32; 4]) a, in(reg64) b, in(pred) adds,
                        n = const 2 * SUMS, b = const B as u8,
                    )
                }
            }
        }
    )*};
}

// The ones are factors of `a` and `b`, and then comes whether each is transposed.
elements! {
    F16: f32, "k16.f32.f16.f16", ", 1, 1, {a}, {b};", ", 1, 1, {b};";
    Bf16: f32, "k16.f32.bf16.bf16", ", 1, 1, {a}, {b};", ", 1, 1, {b};";
    f32: f32, "k8.f32.tf32.tf32", ", 1, 1;", ", 1, 1;";
    F8E4M3: f32, "k32.f32.e4m3.e4m3", ", 1, 1;", ", 1, 1;";
    F8E5M2: f32, "k32.f32.e5m2.e5m2", ", 1, 1;", ", 1, 1;";
    i8: i32, "k32.s32.s8.s8", ";", ";";
    u8: i32, "k32.s32.u8.u8", ";", ";";
}

/// What `a` can be: a [`Step`] of 64 rows, or four words in each thread.
///
/// The words are laid out as for [`mma`](crate::mma), with 16 rows to a warp. With elements of 16 bits,
/// that is as eight sums in a row are, in pairs. So one product's sums can be the next one's `a`.
pub trait Left<T: Element> {
    #[doc(hidden)]
    unsafe fn multiply<const SUMS: usize, const B: bool>(
        self,
        sums: &mut [T::Sum; SUMS],
        b: u64,
        adds: bool,
    );
}

impl<T: Element, const A: bool> Left<T> for Step<'_, T, 64, A> {
    #[inline(always)]
    #[track_caller]
    unsafe fn multiply<const SUMS: usize, const B: bool>(
        self,
        sums: &mut [T::Sum; SUMS],
        b: u64,
        adds: bool,
    ) {
        unsafe { T::from_shared::<SUMS, A, B>(sums, self.to_bits(), b, adds) }
    }
}

impl<T: Element> Left<T> for [u32; 4] {
    #[inline(always)]
    #[track_caller]
    unsafe fn multiply<const SUMS: usize, const B: bool>(
        self,
        sums: &mut [T::Sum; SUMS],
        b: u64,
        adds: bool,
    ) {
        unsafe { T::from_registers::<SUMS, B>(sums, self, b, adds) }
    }
}

/// Starts to work out `a × b`, and adds that to `sums` if `adds`, or else replaces them: `wgmma.mma_async`.
///
/// # Safety
/// All threads of the warpgroup must make this call together, with the same steps. A [`fence`] must have come since
/// the sums, or the words of `a`, were last set by anything but a product of this shape. Until a [`wait`] for the product,
/// nothing else may use the sums or write the tiles. Threads that wrote a tile must have called [`bulk::fence`](crate::bulk::fence).
#[inline(always)]
#[track_caller]
pub unsafe fn multiply<T: Element, const SUMS: usize, const N: usize, const TRANSPOSED: bool>(
    sums: &mut [T::Sum; SUMS],
    a: impl Left<T>,
    b: Step<'_, T, N, TRANSPOSED>,
    adds: bool,
) {
    const {
        assert!(
            N >= 8 && N <= 256 && N.is_multiple_of(8),
            "a product has 8 to 256 columns, in steps of 8"
        );
        assert!(2 * SUMS == N, "a thread has one sum for every two columns");
    };
    unsafe { a.multiply::<SUMS, TRANSPOSED>(sums, b.to_bits(), adds) }
}

/// The registers that a [`fence`] or a [`wait`] is for: a `&mut` of sums or of words for `a`, a pair of those, or `()`.
///
/// The compiler takes a product for done as soon as it starts. Naming its registers keeps their other uses on the right side.
pub trait Registers {
    #[doc(hidden)]
    fn pin(self);
}

macro_rules! registers {
    ($($type:ty)*) => {$(
        impl<const N: usize> Registers for &mut [$type; N] {
            #[inline(always)]
            #[track_caller]
            fn pin(self) {
                unsafe { ptx!("/* {} */", inlateout([reg32; N]) *self) }
            }
        }
    )*};
}

registers!(f32 i32 u32);

impl<const STEPS: usize> Registers for &mut [[u32; 4]; STEPS] {
    #[inline(always)]
    #[track_caller]
    fn pin(self) {
        for step in crate::unroll(0..STEPS) {
            self[step].pin();
        }
    }
}

impl Registers for () {
    #[inline(always)]
    fn pin(self) {}
}

impl<A: Registers, B: Registers> Registers for (A, B) {
    #[inline(always)]
    #[track_caller]
    fn pin(self) {
        self.0.pin();
        self.1.pin();
    }
}

/// Hands registers to the products that follow: `wgmma.fence`.
///
/// # Safety
/// All threads of the warpgroup must make this call together.
#[inline(always)]
#[track_caller]
pub unsafe fn fence(registers: impl Registers) {
    registers.pin();
    unsafe { ptx!("wgmma.fence.sync.aligned;") }
}

/// Makes a group of the products that have been started since the last group.
///
/// # Safety
/// All threads of the warpgroup must make this call together.
#[inline(always)]
#[track_caller]
pub unsafe fn commit() {
    unsafe { ptx!("wgmma.commit_group.sync.aligned;") }
}

/// Waits for all groups but the newest `PENDING`, and takes back the registers that those have finished with.
///
/// # Safety
/// All threads of the warpgroup must make this call together.
#[inline(always)]
#[track_caller]
pub unsafe fn wait<const PENDING: u32>(finished: impl Registers) {
    unsafe { ptx!("wgmma.wait_group.sync.aligned {};", const PENDING) };
    finished.pin();
}
