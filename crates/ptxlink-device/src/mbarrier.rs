//! Barriers in shared memory, at which copies arrive as well as threads.

use crate::assembly::shared_address;
use crate::{Shared, ptx};

/// A barrier in shared memory, from sm_90: `mbarrier`. Its methods are those of a [`Shared`] one.
///
/// It goes through phases. One ends when the set number of threads has arrived, and copies have
/// brought all the bytes that those threads said to expect. The next then starts. A thread waits
/// for a phase by its parity, which is `false` for the first, so it may not fall two phases behind.
/// Arriving publishes a thread's earlier writes to those of its block that wait.
///
/// A barrier that is used before [`init`](Shared::init), or that too many arrive at, hangs or fails the launch.
///
/// ```
/// use ptxlink_device::prelude::*;
///
/// #[kernel(block = 64)]
/// pub fn hand_over(out: Out<u32, PerThread>) {
///     shared! { static READY: Mbarrier; static VALUE: u32; }
///     if thread_idx().x == 0 {
///         READY.init(1);
///     }
///     sync_threads();
///     if thread_idx().x == 0 {
///         VALUE.store(42);
///         READY.arrive();
///     }
///     READY.wait(false);
///     if let Some((_, out)) = out.element() {
///         *out = VALUE.load();
///     }
/// }
/// ```
#[repr(C, align(8))]
pub struct Mbarrier([u8; 8]);

impl Shared<Mbarrier> {
    /// Starts the first phase, and sets how many arrivals end each: from 1 to 2²⁰ - 1.
    ///
    /// One thread calls it. A [`sync_threads`](crate::sync_threads) must follow before any other uses the
    /// barrier, or a [`cluster::sync`](crate::cluster::sync) if other blocks do.
    #[inline(always)]
    #[track_caller]
    pub fn init(&self, arrivals: u32) {
        unsafe {
            ptx!(
                "mbarrier.init.shared::cta.b64 [{}], {};",
                // These show it to the rest of the cluster, and to the hardware that copies.
                "fence.mbarrier_init.release.cluster;",
                "fence.proxy.async.shared::cta;",
                in(reg32) shared_address(self),
                in(reg32) arrivals,
            )
        }
    }

    /// Counts one arrival, and does not wait.
    #[inline(always)]
    #[track_caller]
    pub fn arrive(&self) {
        unsafe { ptx!("mbarrier.arrive.shared::cta.b64 _, [{}];", in(reg32) shared_address(self)) }
    }

    /// Counts one arrival, and has the phase wait for copies to bring so many more bytes, under 2²⁰ in all.
    #[inline(always)]
    #[track_caller]
    pub fn arrive_expecting(&self, bytes: usize) {
        unsafe {
            ptx!("mbarrier.arrive.expect_tx.shared::cta.b64 _, [{}], {};", in(reg32) shared_address(self), in(reg32) bytes as u32)
        }
    }

    /// Has the phase wait for so many more bytes, and counts no arrival.
    #[inline(always)]
    #[track_caller]
    pub fn expect(&self, bytes: usize) {
        unsafe {
            ptx!("mbarrier.expect_tx.relaxed.cta.shared::cta.b64 [{}], {};", in(reg32) shared_address(self), in(reg32) bytes as u32)
        }
    }

    /// Whether the phase of this parity has ended. On a new barrier that is so for `true`.
    #[inline(always)]
    #[track_caller]
    pub fn has_ended(&self, parity: bool) -> bool {
        let ended;
        unsafe {
            ptx!("mbarrier.test_wait.parity.shared::cta.b64 {}, [{}], {};", out(pred) ended, in(reg32) shared_address(self), in(reg32) parity as u32)
        };
        ended
    }

    /// Waits until the phase of this parity has ended.
    #[inline(always)]
    #[track_caller]
    pub fn wait(&self, parity: bool) {
        // The instruction sleeps for only so long.
        unsafe {
            ptx!(
                "{{ .reg .pred ended;",
                "again: mbarrier.try_wait.parity.shared::cta.b64 ended, [{}], {};",
                "@!ended bra again; }}",
                in(reg32) shared_address(self),
                in(reg32) parity as u32,
            )
        }
    }

    /// Ends its use as a barrier, which must happen before its memory is used for anything else.
    #[inline(always)]
    #[track_caller]
    pub fn invalidate(&self) {
        unsafe { ptx!("mbarrier.inval.shared::cta.b64 [{}];", in(reg32) shared_address(self)) }
    }
}
