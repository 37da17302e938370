//! What gives a block's warps roles of their own. A warpgroup is four warps, from a multiple of 128 threads.
//!
//! ```
//! use ptxlink_device::prelude::*;
//!
//! // With these bounds each thread starts with 168 registers.
//! #[kernel(block = 384, min_blocks = 1)]
//! pub unsafe fn roles() {
//!     if warpgroup::index() == 0 {
//!         unsafe { warpgroup::shrink_registers::<24>() };
//!         // Start the copies.
//!     } else {
//!         unsafe { warpgroup::grow_registers::<240>() };
//!         // Multiply.
//!     }
//! }
//! ```

use crate::{Warp, arch, lane_id, ptx, thread_idx};

/// The number of threads in a warpgroup.
pub const SIZE: u32 = 128;

/// This thread's warpgroup in a block of one dimension. All threads of the warp must call it.
///
/// It comes by a shuffle, so that ptxas knows it for the same in all lanes, and keeps it in a uniform register.
#[inline(always)]
pub fn index() -> u32 {
    Warp::ALL.shuffle(thread_idx().x / SIZE, 0)
}

const fn check_count(registers: u32) {
    assert!(
        24 <= registers && registers <= 256 && registers.is_multiple_of(8),
        "a thread has 24 to 256 registers, in steps of 8"
    );
}

/// Gives up all but `COUNT` of each thread's registers, for other warpgroups to take: `setmaxnreg.dec`. It needs sm_90a.
///
/// ptxas heeds it only if the kernel has `max_registers`, or `min_blocks` and a size of block.
///
/// # Safety
/// All threads of the warpgroup must make this call together, and have at least so many.
#[inline(always)]
#[track_caller]
pub unsafe fn shrink_registers<const COUNT: u32>() {
    const { check_count(COUNT) };
    unsafe { ptx!("setmaxnreg.dec.sync.aligned.u32 {};", const COUNT, options(nomem)) }
}

/// Waits until each thread can have `COUNT` registers, and takes them: `setmaxnreg.inc`. It needs sm_90a.
///
/// # Safety
/// All threads of the warpgroup must make this call together, and have at most so many.
#[inline(always)]
#[track_caller]
pub unsafe fn grow_registers<const COUNT: u32>() {
    const { check_count(COUNT) };
    unsafe { ptx!("setmaxnreg.inc.sync.aligned.u32 {};", const COUNT, options(nomem)) }
}

/// A barrier for some whole warps of a block: `bar.sync` with a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NamedBarrier {
    number: u32,
    threads: u32,
}

impl NamedBarrier {
    /// The block's barrier of some number from 1 to 15, for so many threads. [`sync_threads`](crate::sync_threads) has number 0.
    ///
    /// # Panics
    /// If there is no such barrier, or the threads are no whole number of warps.
    #[inline(always)]
    #[track_caller]
    pub const fn new(number: u32, threads: u32) -> Self {
        assert!(
            number >= 1 && number <= 15,
            "a named barrier has a number from 1 to 15"
        );
        assert!(
            threads >= 32 && threads <= 1024 && threads.is_multiple_of(32),
            "a named barrier is for 1 to 32 whole warps"
        );
        Self { number, threads }
    }

    /// Arrives, and waits until all the threads have. Their writes are then visible.
    ///
    /// # Safety
    /// All lanes of the warp must make this call together, and all warps must give the barrier the same number of threads.
    #[inline(always)]
    #[track_caller]
    pub unsafe fn sync(self) {
        unsafe { ptx!("bar.sync {}, {};", in(reg32) self.number, in(reg32) self.threads) }
    }

    /// Arrives, and goes on.
    ///
    /// # Safety
    /// All lanes of the warp must make this call together, and all warps must give the barrier the same number of threads.
    #[inline(always)]
    #[track_caller]
    pub unsafe fn arrive(self) {
        unsafe { ptx!("bar.arrive {}, {};", in(reg32) self.number, in(reg32) self.threads) }
    }
}

impl Warp {
    /// Returns `true` in one of the lanes, which is the same each time: `elect.sync`.
    ///
    /// From sm_90, ptxas then knows that one thread runs the branch, and needs no loop around a bulk copy.
    ///
    /// ```
    /// use ptxlink_device::prelude::*;
    ///
    /// #[kernel]
    /// pub fn count_warps(warps: &Atomic<u32>) {
    ///     if Warp::ALL.elect() {
    ///         warps.fetch_add(1);
    ///     }
    /// }
    ///
    /// let mut warps = 0;
    /// count_warps::emulate(Grid::new(2, 96), &mut warps).unwrap();
    /// assert_eq!(warps, 6);
    /// ```
    #[inline(always)]
    #[track_caller]
    pub fn elect(self) -> bool {
        if arch::sm() >= 90 {
            let is_elected;
            unsafe {
                ptx!("elect.sync _|{}, {};", out(pred) is_elected, in(reg32) self.mask(), options(nomem))
            };
            is_elected
        } else {
            lane_id() == self.ballot(true).trailing_zeros()
        }
    }
}
