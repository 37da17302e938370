//! Copies of whole slices that one thread starts and the hardware makes, from sm_90: `cp.async.bulk`.
//!
//! Both ends must be aligned to 16 bytes, and the size a multiple of 16, or the call panics. A copy
//! into shared memory tells an [`Mbarrier`] of its bytes. A copy out of it joins a group, as those of
//! a [tensor map](crate::tensor) do too.
//!
//! ```
//! use ptxlink_device::prelude::*;
//!
//! #[kernel(block = 256)]
//! pub fn reverse(from: &[u32; 256], to: Out<u32, PerThread>) {
//!     shared! { static STAGE: [u32; 256]; static FULL: Mbarrier; }
//!     if thread_idx().x == 0 {
//!         FULL.init(1);
//!         FULL.arrive_expecting(size_of_val(from));
//!         unsafe { bulk::load(&STAGE[..], from, &FULL) };
//!     }
//!     sync_threads();
//!     FULL.wait(false);
//!     if let Some((i, to)) = to.element() {
//!         *to = STAGE[255 - i].load();
//!     }
//! }
//! ```

use crate::assembly::shared_address;
use crate::{Mbarrier, Plain, Shared, cluster, ptx};

/// The size of a copy between shared memory and somewhere else.
#[inline(always)]
#[track_caller]
fn checked<T>(shared: &[Shared<T>], other: *const T, len: usize) -> u32 {
    let bytes = size_of_val(shared) as u32;
    assert!(
        shared.len() == len,
        "the ends of a bulk copy differ in length"
    );
    assert!(
        (bytes | shared_address(shared) | other.addr() as u32).is_multiple_of(16),
        "a bulk copy needs addresses and a size that are multiples of 16"
    );
    bytes
}

/// Starts a copy from global to shared memory, which tells `barrier` of its bytes.
///
/// # Safety
/// `from` must be in global memory. Until the barrier's phase ends, nothing may write either end or
/// [`read`](Shared::read) `to`, and the block must not end.
#[inline(always)]
#[track_caller]
pub unsafe fn load<T: Plain>(to: &[Shared<T>], from: &[T], barrier: &Shared<Mbarrier>) {
    let bytes = checked(to, from.as_ptr(), from.len());
    unsafe {
        ptx!(
            "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [{}], [{}], {}, [{}];",
            in(reg32) shared_address(to),
            in(reg64) from.as_ptr(),
            in(reg32) bytes,
            in(reg32) shared_address(barrier),
        )
    }
}

/// A [`load`] into the same place of several blocks of the cluster, each of whose own barriers is told.
/// `blocks` has a bit for each [rank](cluster::block_rank). It is fast only with sm_90a.
///
/// # Safety
/// As for [`load`], in each of those blocks, which must all have set up their barriers.
#[inline(always)]
#[track_caller]
pub unsafe fn multicast<T: Plain>(
    to: &[Shared<T>],
    from: &[T],
    barrier: &Shared<Mbarrier>,
    blocks: u16,
) {
    let bytes = checked(to, from.as_ptr(), from.len());
    unsafe {
        ptx!(
            "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster [{}], [{}], {}, [{}], {};",
            in(reg32) shared_address(to),
            in(reg64) from.as_ptr(),
            in(reg32) bytes,
            in(reg32) shared_address(barrier),
            in(reg16) blocks,
        )
    }
}

/// Starts a copy from this block's shared memory to another's, which tells that block's `barrier`.
///
/// # Safety
/// `block` must be the rank of another block of the cluster, which has set up its barrier. The writers of `from` must
/// have called [`fence`]. Until the phase ends, nothing may write either end or [`read`](Shared::read) `to`, and neither block may end.
#[inline(always)]
#[track_caller]
pub unsafe fn send<T: Plain>(
    block: u32,
    to: &[Shared<T>],
    from: &[Shared<T>],
    barrier: &Shared<Mbarrier>,
) {
    let bytes = checked(to, from.as_ptr().cast(), from.len());
    unsafe {
        ptx!(
            "cp.async.bulk.shared::cluster.shared::cta.mbarrier::complete_tx::bytes [{}], [{}], {}, [{}];",
            in(reg32) cluster::address_in(block, to),
            in(reg32) shared_address(from),
            in(reg32) bytes,
            in(reg32) cluster::address_in(block, barrier),
        )
    }
}

/// Starts a copy from shared to global memory, as part of the next [group](commit).
///
/// # Safety
/// `to` must be global memory with room for `from`, whose writers must have called [`fence`]. Nothing may access `to`
/// until this thread's [`wait`]. Until that or [`wait_read`], nothing may write `from`, and the block must not end.
#[inline(always)]
#[track_caller]
pub unsafe fn store<T: Plain>(to: *mut T, from: &[Shared<T>]) {
    let bytes = checked(from, to, from.len());
    unsafe {
        ptx!("cp.async.bulk.global.shared::cta.bulk_group [{}], [{}], {};", in(reg64) to, in(reg32) shared_address(from), in(reg32) bytes)
    }
}

/// Lets bulk copies and [`wgmma`](crate::wgmma) see what this thread has written to shared memory: `fence.proxy.async`.
///
/// Each writer calls it, before the barrier that leads to the thread which starts them.
#[inline(always)]
#[track_caller]
pub fn fence() {
    unsafe { ptx!("fence.proxy.async.shared::cta;") }
}

/// Makes a group of the copies to global memory that this thread has started since its last group.
#[inline(always)]
#[track_caller]
pub fn commit() {
    unsafe { ptx!("cp.async.bulk.commit_group;") }
}

/// Waits until all of this thread's groups but the newest `PENDING` have been written.
#[inline(always)]
#[track_caller]
pub fn wait<const PENDING: u32>() {
    unsafe { ptx!("cp.async.bulk.wait_group {};", const PENDING) }
}

/// Waits only until they have been read, so that their shared memory can be used again.
#[inline(always)]
#[track_caller]
pub fn wait_read<const PENDING: u32>() {
    unsafe { ptx!("cp.async.bulk.wait_group.read {};", const PENDING) }
}
