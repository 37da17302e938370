//! Hints for unrolling loops: `#pragma unroll`.

use core::ops::Range;

/// A range whose loop is unrolled as its author asks, from [`unroll`] or [`unroll_by`].
#[derive(Clone, Debug)]
pub struct Unrolled<T, const TIMES: u32> {
    range: Range<T>,
    /// Tells the linker where the loop starts.
    #[cfg(target_arch = "nvptx64")]
    start: u32,
}

#[cfg(target_arch = "nvptx64")]
unsafe extern "C" {
    safe fn __ptxlink_loop_start() -> u32;
    /// Returns `goes_on`, which rustc cannot see, and so leaves the loop as it is for the linker.
    safe fn __ptxlink_loop_test(start: u32, times: u32, goes_on: bool) -> bool;
}

/// Has the loop over a range unrolled whole, however large it is: `#pragma unroll`.
///
/// An array stays in registers only if all its indices are constants, which they then are. The
/// range's length must be known once the kernel is linked. A debug build unrolls nothing.
///
/// ```
/// use ptxlink_device::prelude::*;
///
/// fn scale(sums: &mut [f32; 128], factor: f32) {
///     for i in unroll(0..128) {
///         sums[i] *= factor;
///     }
/// }
///
/// let mut sums = [1.0; 128];
/// scale(&mut sums, 3.0);
/// assert_eq!(sums, [3.0; 128]);
/// ```
#[inline(always)]
pub fn unroll<T>(range: Range<T>) -> Unrolled<T, 0> {
    Unrolled::new(range)
}

/// Has the loop over a range unrolled `TIMES` times, or with 1 not at all: `#pragma unroll TIMES`.
///
/// ```
/// use ptxlink_device::prelude::*;
///
/// let sum: u32 = unroll_by::<4, _>(1..11).sum();
/// assert_eq!(sum, 55);
/// ```
#[inline(always)]
pub fn unroll_by<const TIMES: u32, T>(range: Range<T>) -> Unrolled<T, TIMES> {
    const {
        assert!(
            TIMES >= 1 && TIMES <= 1024,
            "a loop is unrolled 1 to 1024 times"
        )
    };
    Unrolled::new(range)
}

impl<T, const TIMES: u32> Unrolled<T, TIMES> {
    #[inline(always)]
    fn new(range: Range<T>) -> Self {
        Self {
            range,
            #[cfg(target_arch = "nvptx64")]
            start: __ptxlink_loop_start(),
        }
    }
}

/// An integer that such a range can count in.
pub trait Counter: Copy + PartialOrd {
    /// # Safety
    /// It must not be the largest.
    unsafe fn successor(self) -> Self;
}

macro_rules! counters {
    ($($type:ty)*) => {$(
        impl Counter for $type {
            #[inline(always)]
            unsafe fn successor(self) -> Self {
                unsafe { self.unchecked_add(1) }
            }
        }
    )*};
}

counters!(u8 u16 u32 u64 usize i8 i16 i32 i64 isize);

impl<T: Counter, const TIMES: u32> Iterator for Unrolled<T, TIMES> {
    type Item = T;

    #[inline(always)]
    fn next(&mut self) -> Option<T> {
        let (index, goes_on) = (self.range.start, self.range.start < self.range.end);
        #[cfg(target_arch = "nvptx64")]
        let goes_on = __ptxlink_loop_test(self.start, TIMES, goes_on);
        if !goes_on {
            return None;
        }
        // SAFETY: it is less than the end.
        self.range.start = unsafe { index.successor() };
        Some(index)
    }
}
