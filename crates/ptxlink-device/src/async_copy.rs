//! Copies from global to shared memory that run while the thread goes on, from sm_80: `cp.async`.
//!
//! ```
//! use ptxlink_device::prelude::*;
//!
//! #[kernel(block = 64)]
//! pub fn reverse(from: &[u32; 64], to: Out<u32, PerThread>) {
//!     shared! { static STAGE: [u32; 64]; }
//!     let (i, to) = to.element().unwrap();
//!     // Nothing uses the stage until after the wait and the barrier.
//!     unsafe { async_copy::start(&STAGE[i], &from[i]) };
//!     async_copy::wait_all();
//!     sync_threads();
//!     *to = STAGE[63 - i].load();
//! }
//!
//! let (from, mut to) = (core::array::from_fn(|i| i as u32), [0; 64]);
//! reverse::emulate(Grid::new(1, 64), &from, &mut to).unwrap();
//! assert_eq!(to[..3], [63, 62, 61]);
//! ```

use crate::Shared;

/// Starts to copy a value of 4, 8 or 16 bytes.
///
/// # Safety
/// `from` must be readable global memory, and both addresses aligned to the size of `T`. Until this
/// thread has waited for the copy, nothing may access `to` or write `from`. Other threads need a
/// barrier after that.
#[inline(always)]
#[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
pub unsafe fn start<T: Copy>(to: &Shared<T>, from: *const T) {
    unsafe { start_or_zero(to, from, true) }
}

/// Like [`start`] if `present`. Otherwise it reads nothing and fills `to` with zeros, as at the edge of a matrix.
///
/// # Safety
/// As for [`start`], but `from` need be readable only if `present`.
#[inline(always)]
#[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
pub unsafe fn start_or_zero<T: Copy>(to: &Shared<T>, from: *const T, present: bool) {
    const {
        assert!(
            matches!(size_of::<T>(), 4 | 8 | 16),
            "an asynchronous copy is of 4, 8 or 16 bytes"
        )
    };
    let (to, from) = (to.as_ptr().cast(), from.cast());
    let bytes = if present { size_of::<T>() as u32 } else { 0 };
    match const { size_of::<T>() } {
        4 => supplied!("copy_async_4"; (to => *mut u8, from => *const u8, bytes => u32);
            host: unsafe { emulate::copy::start(to, from, 4, bytes as usize) }),
        8 => supplied!("copy_async_8"; (to => *mut u8, from => *const u8, bytes => u32);
            host: unsafe { emulate::copy::start(to, from, 8, bytes as usize) }),
        _ => supplied!("copy_async_16"; (to => *mut u8, from => *const u8, bytes => u32);
            host: unsafe { emulate::copy::start(to, from, 16, bytes as usize) }),
    }
}

/// Makes a group of the copies that this thread has started since its last group.
#[inline(always)]
#[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
pub fn commit() {
    supplied!("copy_async_commit"; (); host: emulate::copy::commit())
}

/// Waits for all of this thread's groups but the newest `PENDING`, which is at most 7.
#[inline(always)]
#[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
pub fn wait<const PENDING: u32>() {
    const { assert!(PENDING <= 7, "at most 7 groups can stay pending") };
    // The instruction takes the count as a literal, even in a build that inlines nothing.
    macro_rules! wait {
        ($($count:literal)*) => {
            match PENDING {
                $($count => supplied!("copy_async_wait_", $count; (); host: emulate::copy::wait(Some($count))),)*
                _ => unreachable!(),
            }
        };
    }
    wait!(0 1 2 3 4 5 6 7)
}

/// Waits for all of this thread's copies, in a group or not.
#[inline(always)]
#[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
pub fn wait_all() {
    supplied!("copy_async_wait_all"; (); host: emulate::copy::wait(None))
}
