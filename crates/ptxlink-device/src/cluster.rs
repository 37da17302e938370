//! Clusters of blocks, which run at once and can use each other's shared memory, from sm_90.
//!
//! Unlike [`cg::this_cluster`](crate::cg::this_cluster), this needs no toolkit to link.
//!
//! ```
//! use ptxlink_device::prelude::*;
//!
//! #[kernel(block = 32, cluster = 2)]
//! pub fn swap(values: Out<u32, PerThread>) {
//!     shared! { static OWN: [u32; 32]; }
//!     let (Some((_, value)), place) = (values.element(), &OWN[lane_id() as usize]) else { return };
//!     place.store(*value);
//!     cluster::sync();
//!     *value = unsafe { cluster::remote(cluster::block_rank() ^ 1, place).read() };
//!     cluster::sync();
//! }
//! ```

use crate::assembly::shared_address;
use crate::{Dim3, Mbarrier, Shared, ptx};

macro_rules! register {
    ($($name:literal),+) => {{
        let value: u32;
        unsafe { ptx!(concat!("mov.u32 {}, %", $($name),+, ";"), out(reg32) value, options(pure, nomem)) };
        value
    }};
}

/// This block's number in its cluster, from 0.
#[inline(always)]
#[track_caller]
pub fn block_rank() -> u32 {
    register!("cluster_ctarank")
}

/// The number of blocks in a cluster.
#[inline(always)]
#[track_caller]
pub fn num_blocks() -> u32 {
    register!("cluster_nctarank")
}

/// This cluster's position in the grid.
#[inline(always)]
#[track_caller]
pub fn index() -> Dim3 {
    Dim3 {
        x: register!("clusterid.x"),
        y: register!("clusterid.y"),
        z: register!("clusterid.z"),
    }
}

/// The extent of the grid in clusters.
#[inline(always)]
#[track_caller]
pub fn count() -> Dim3 {
    Dim3 {
        x: register!("nclusterid.x"),
        y: register!("nclusterid.y"),
        z: register!("nclusterid.z"),
    }
}

/// Waits for every thread of the cluster that is still running, and makes their writes visible.
#[inline(always)]
#[track_caller]
pub fn sync() {
    arrive();
    wait();
}

/// The first half of [`sync`], which publishes this thread's writes and does not wait.
#[inline(always)]
#[track_caller]
pub fn arrive() {
    unsafe { ptx!("barrier.cluster.arrive;") }
}

/// The second half, which must come before the thread arrives again.
#[inline(always)]
#[track_caller]
pub fn wait() {
    unsafe { ptx!("barrier.cluster.wait;") }
}

/// A place in the shared memory of some block of the cluster, from [`remote`].
///
/// Each use needs the rank to be in the cluster, and that block to have started and not to have
/// ended. A [`sync`] before and another after see to that.
pub struct Remote<'a, T> {
    block: u32,
    place: &'a Shared<T>,
}

/// The place that the block of some rank has where this block has `place`.
#[inline(always)]
pub fn remote<T>(block: u32, place: &Shared<T>) -> Remote<'_, T> {
    Remote { block, place }
}

impl<T> Remote<'_, T> {
    /// Its address, which any access or atomic can use: `map_shared_rank`.
    #[inline(always)]
    #[track_caller]
    pub fn as_ptr(&self) -> *mut T {
        let address: *mut T;
        unsafe {
            ptx!("mapa.u64 {}, {}, {};", lateout(reg64) address, in(reg64) self.place.as_ptr(), in(reg32) self.block, options(pure, nomem))
        };
        address
    }

    /// Returns the value.
    ///
    /// # Safety
    /// The block must be running, and must have the value. A [`sync`] must lie between this read and any other thread's write.
    #[inline(always)]
    #[track_caller]
    pub unsafe fn read(&self) -> T
    where
        T: Copy,
    {
        unsafe { *self.as_ptr() }
    }

    /// Sets the value.
    ///
    /// # Safety
    /// The block must be running. A [`sync`] must lie between this write and any other thread's access.
    #[inline(always)]
    #[track_caller]
    pub unsafe fn write(&self, value: T) {
        unsafe { self.as_ptr().write(value) }
    }
}

impl Remote<'_, Mbarrier> {
    /// Counts one arrival, as to say that a buffer is free. It publishes no writes to the other block.
    ///
    /// # Safety
    /// The block must be running, and must have set up the barrier.
    #[inline(always)]
    #[track_caller]
    pub unsafe fn arrive(&self) {
        unsafe {
            ptx!("mbarrier.arrive.shared::cluster.b64 _, [{}];", in(reg32) address_in(self.block, self.place))
        }
    }
}

/// The address, as instructions take it, of another block's copy of a place in shared memory.
#[inline(always)]
#[track_caller]
pub(crate) fn address_in<T: ?Sized>(block: u32, place: &T) -> u32 {
    let address;
    unsafe {
        ptx!("mapa.shared::cluster.u32 {}, {}, {};", lateout(reg32) address, in(reg32) shared_address(place), in(reg32) block, options(pure, nomem))
    };
    address
}
