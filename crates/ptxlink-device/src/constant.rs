//! Constant memory.

use core::{cell::UnsafeCell, ops::Deref};

/// Declares statics in constant memory: `__constant__`.
///
/// Between launches the host may write one, at the address that `cuModuleGetGlobal` gives for its
/// name. So names must differ across a whole link. Reads are fastest when a warp's threads all
/// read the same address.
///
/// ```
/// use ptxlink_device::prelude::*;
///
/// constant! { static WEIGHTS: [f32; 3] = [0.25, 0.5, 0.25]; }
///
/// fn blur(window: &[f32; 3]) -> f32 {
///     (0..3).map(|i| WEIGHTS[i] * window[i]).sum()
/// }
/// assert_eq!(blur(&[4.0, 2.0, 8.0]), 4.0);
/// ```
#[macro_export]
macro_rules! constant {
    ($($(#[$attribute:meta])* $visibility:vis static $name:ident: $type:ty = $value:expr;)+) => {$(
        $(#[$attribute])*
        #[cfg_attr(target_arch = "nvptx64", unsafe(no_mangle), unsafe(link_section = ".constant"))]
        $visibility static $name: $crate::Constant<$type> = $crate::Constant::new($value);
    )+};
}

/// A value in constant memory, from [`constant!`]. It dereferences to the value.
// The cell, with the exported name, keeps rustc from folding reads into the initial value.
#[repr(transparent)]
pub struct Constant<T>(UnsafeCell<T>);

// SAFETY: nothing writes it during a launch. A `Copy` type holds no cell of its own.
unsafe impl<T: Copy + Sync> Sync for Constant<T> {}

impl<T: Copy> Constant<T> {
    #[doc(hidden)]
    pub const fn new(value: T) -> Self {
        Self(UnsafeCell::new(value))
    }
}

impl<T> Deref for Constant<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        // SAFETY: nothing writes it during a launch.
        unsafe { &*self.0.get() }
    }
}
