//! Copies of tiles between a tensor in global memory and shared memory, from sm_90: TMA.
//!
//! A kernel takes a `&TensorMap` or a `&TensorMapMut`, whose type gives the tile. For it, `launch` takes a
//! buffer and the tensor's [`Layout`], and builds the map. One thread starts each copy. Where a tile sticks
//! out of the tensor, a load gives zeros and a store writes nothing. The launch checks that the tensor is
//! within its buffer, and that its address and strides are multiples of 16 bytes.
//!
//! ```
//! use ptxlink_device::prelude::*;
//! use ptxlink_device::tensor::{RowMajor, TensorMap, TensorMapMut, Tile};
//!
//! type Patch = RowMajor<f32, 16, 32>;
//!
//! #[kernel(block = 1)]
//! pub fn copy(from: &TensorMap<Patch>, to: &TensorMapMut<Patch>) {
//!     shared! { static PATCH: Patch; static FULL: Mbarrier; }
//!     let corner = [16 * block_idx().y as i32, 32 * block_idx().x as i32];
//!     FULL.init(1);
//!     FULL.arrive_expecting(Patch::BYTES);
//!     unsafe { from.at(corner).load(&PATCH, &FULL) };
//!     FULL.wait(false);
//!     unsafe { to.at(corner).store(&PATCH) };
//!     bulk::commit();
//!     bulk::wait::<0>();
//! }
//! ```
//!
//! For matrices of 100 rows and 60 columns, that is `copy::launch(&stream, Grid::new((2, 7), 1), (&from, [100, 60]), (&mut to, [100, 60]))`.

#[cfg(not(target_arch = "nvptx64"))]
pub(crate) mod layout;
mod tile;

#[cfg(not(target_arch = "nvptx64"))]
pub use layout::Layout;
pub use tile::{Element, RowMajor, Swizzled, Tile};

use crate::assembly::shared_address;
use crate::cache::Policy;
use crate::{Mbarrier, Shared, ptx};
use core::marker::PhantomData;

/// A tensor of 2 to 5 dimensions that a kernel reads in tiles of the type `T`: `CUtensorMap`.
///
/// A tile spans the last two dimensions, and is one deep in the others. Take the map by reference, as a parameter of its own.
#[repr(C, align(64))]
pub struct TensorMap<T, const RANK: usize = 2>([u64; 16], PhantomData<T>);

/// A tensor that a kernel may write too.
#[repr(transparent)]
pub struct TensorMapMut<T, const RANK: usize = 2>(TensorMap<T, RANK>);

/// The place of one tile in a tensor.
pub struct Window<'a, T, const RANK: usize, const WRITABLE: bool> {
    map: &'a TensorMap<T, RANK>,
    /// Innermost first, as the hardware has them.
    coordinates: [i32; RANK],
    policy: Policy,
}

impl<T: Tile, const RANK: usize> TensorMap<T, RANK> {
    /// The tile whose first element has these indices, outermost first. They may lie outside the tensor.
    ///
    /// The last must come to a multiple of 16 bytes, or the copy fails the launch.
    #[inline(always)]
    #[track_caller]
    pub fn at(&self, corner: [i32; RANK]) -> Window<'_, T, RANK, false> {
        self.window(corner)
    }

    /// Fetches the map itself, so that the first copy need not wait for it.
    #[inline(always)]
    #[track_caller]
    pub fn prefetch(&self) {
        unsafe { ptx!("prefetch.tensormap [{}];", in(reg64) self, options(readonly)) }
    }

    #[inline(always)]
    #[track_caller]
    fn window<const WRITABLE: bool>(&self, corner: [i32; RANK]) -> Window<'_, T, RANK, WRITABLE> {
        const { assert!(2 <= RANK && RANK <= 5, "a tensor map has 2 to 5 dimensions") };
        Window {
            map: self,
            coordinates: core::array::from_fn(|i| corner[RANK - 1 - i]),
            policy: Policy::evict_normal(),
        }
    }
}

impl<T: Tile, const RANK: usize> TensorMapMut<T, RANK> {
    /// As [`TensorMap::at`].
    #[inline(always)]
    #[track_caller]
    pub fn at(&self, corner: [i32; RANK]) -> Window<'_, T, RANK, true> {
        self.0.window(corner)
    }

    /// As [`TensorMap::prefetch`].
    #[inline(always)]
    #[track_caller]
    pub fn prefetch(&self) {
        self.0.prefetch();
    }
}

/// One instruction on a window, whose template can use these named operands.
macro_rules! copy {
    ($window:ident, $($line:literal),+; $($operands:tt)*) => {
        ptx!(
            concat!($($line),+),
            $($operands)*
            map = in(reg64) $window.map,
            corner = in([reg32; RANK]) $window.coordinates,
            policy = in(reg64) $window.policy.to_bits(),
            rank = const RANK,
        )
    };
}

impl<T: Tile, const RANK: usize, const WRITABLE: bool> Window<'_, T, RANK, WRITABLE> {
    /// Says how long the L2 cache should keep what the copy touches.
    #[inline(always)]
    #[must_use]
    pub fn with_policy(self, policy: Policy) -> Self {
        Self { policy, ..self }
    }

    /// Starts to bring the tile into the L2 cache.
    #[inline(always)]
    #[track_caller]
    pub fn prefetch(self) {
        unsafe {
            copy!(self, "cp.async.bulk.prefetch.tensor.{rank}d.L2.global.L2::cache_hint [{map}, {corner}], {policy};";)
        }
    }

    /// Starts a copy to shared memory, which tells `barrier` of [`T::BYTES`](Tile::BYTES).
    ///
    /// # Safety
    /// Until the barrier's phase ends, nothing may write either end or [`read`](Shared::read) `to`, and the block must not end.
    #[inline(always)]
    #[track_caller]
    pub unsafe fn load(self, to: &Shared<T>, barrier: &Shared<Mbarrier>) {
        unsafe {
            copy!(self,
                "cp.async.bulk.tensor.{rank}d.shared::cluster.global.mbarrier::complete_tx::bytes.L2::cache_hint",
                " [{}], [{map}, {corner}], [{}], {policy};";
                in(reg32) shared_address(to), in(reg32) shared_address(barrier),
            )
        }
    }

    /// A [`load`](Self::load) into the same place of several blocks of the cluster, each of whose own barriers is told.
    /// `blocks` has a bit for each [rank](crate::cluster::block_rank). It is fast only with sm_90a.
    ///
    /// # Safety
    /// As for `load`, in each of those blocks, which must all have set up their barriers.
    #[inline(always)]
    #[track_caller]
    pub unsafe fn multicast(self, to: &Shared<T>, barrier: &Shared<Mbarrier>, blocks: u16) {
        unsafe {
            copy!(self,
                "cp.async.bulk.tensor.{rank}d.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster.L2::cache_hint",
                " [{}], [{map}, {corner}], [{}], {}, {policy};";
                in(reg32) shared_address(to), in(reg32) shared_address(barrier), in(reg16) blocks,
            )
        }
    }
}

impl<T: Tile, const RANK: usize> Window<'_, T, RANK, true> {
    /// Starts a copy from shared memory, as part of the next [group](crate::bulk::commit). No index may be negative.
    ///
    /// # Safety
    /// The writers of `from` must have called [`bulk::fence`](crate::bulk::fence). Nothing else may access these elements of the tensor until this
    /// thread's [`bulk::wait`](crate::bulk::wait). Until that or [`bulk::wait_read`](crate::bulk::wait_read), nothing may write `from`, and the block must not end.
    #[inline(always)]
    #[track_caller]
    pub unsafe fn store(self, from: &Shared<T>) {
        unsafe {
            copy!(self, "cp.async.bulk.tensor.{rank}d.global.shared::cta.bulk_group.L2::cache_hint [{map}, {corner}], [{}], {policy};";
                in(reg32) shared_address(from),
            )
        }
    }

    /// Like [`store`](Self::store), but adds each element to the tensor's, atomically.
    ///
    /// # Safety
    /// As for `store`, but others may add to the same elements.
    #[inline(always)]
    #[track_caller]
    pub unsafe fn accumulate(self, from: &Shared<T>) {
        const {
            assert!(
                <T::Element as Element>::ADDS,
                "a tensor map adds only F16, Bf16, f32, u32, i32 and u64"
            )
        };
        unsafe {
            copy!(self, "cp.reduce.async.bulk.tensor.{rank}d.global.shared::cta.add.bulk_group.L2::cache_hint [{map}, {corner}], [{}], {policy};";
                in(reg32) shared_address(from),
            )
        }
    }
}

/// A kind of tensor map, as `#[kernel]` needs to know it.
///
/// # Safety
/// It must be a `CUtensorMap`, and nothing more.
#[doc(hidden)]
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a tensor map of ptxlink-device's, with a tile such as `Swizzled<Bf16, 64, 64>`"
)]
pub unsafe trait Map: Sized {
    type Tile: Tile;
    type Element;
    #[cfg(not(target_arch = "nvptx64"))]
    type Layout;
    /// As `Plain` has.
    const LAYOUT: u64;
}

macro_rules! maps {
    ($($map:ident $kind:literal)*) => {$(
        unsafe impl<T: Tile, const RANK: usize> Map for $map<T, RANK> {
            type Tile = T;
            type Element = T::Element;
            #[cfg(not(target_arch = "nvptx64"))]
            type Layout = Layout<RANK>;
            const LAYOUT: u64 = {
                assert!(2 <= RANK && RANK <= 5, "a tensor map has 2 to 5 dimensions");
                crate::layout::mix(&[$kind, RANK as u64, T::ROWS as u64, T::COLUMNS as u64, T::SWIZZLE as u64, <T::Element as crate::Plain>::LAYOUT])
            };
        }
    )*};
}

maps!(TensorMap 0 TensorMapMut 1);
