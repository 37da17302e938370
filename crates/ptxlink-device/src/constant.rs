//! Constant memory.

use core::{cell::UnsafeCell, ops::Deref};

/// Declares statics in constant memory: `__constant__`.
///
/// Reads are fastest when a warp's threads all read the same address. Names must differ across a
/// whole link, since another language's host finds a constant with `cuModuleGetGlobal`.
///
/// If its type is [`Plain`](crate::Plain), a Rust host can set a constant:
///
/// - `NAME::upload(&stream, value)` sets it for the stream's context. It waits for the kernels
///   that are running there.
/// - `NAME::emulate(value)` sets it for the calling thread, and the kernels that it emulates.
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
/// WEIGHTS::emulate([0.0, 0.0, 1.0]);
/// assert_eq!(blur(&[4.0, 2.0, 8.0]), 8.0);
/// ```
#[macro_export]
macro_rules! constant {
    ($($(#[$attribute:meta])* $visibility:vis static $name:ident: $type:ty = $value:expr;)+) => {$(
        $(#[$attribute])*
        #[cfg_attr(target_arch = "nvptx64", unsafe(no_mangle), unsafe(link_section = ".constant"))]
        $visibility static $name: $crate::Constant<$type> = $crate::Constant::new($value);

        $crate::__private::declare_constant! { $crate $(#[$attribute])* $visibility static $name: $type }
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
        let place = self.0.get().cast_const();
        #[cfg(not(target_arch = "nvptx64"))]
        let place = host::replacement(place.cast()).cast::<T>();
        // SAFETY: nothing writes it during a launch.
        unsafe { &*place }
    }
}

#[cfg(not(target_arch = "nvptx64"))]
pub(crate) mod host {
    use super::Constant;
    use std::{boxed::Box, cell::RefCell, thread_local, vec::Vec};

    thread_local! {
        /// The address of each constant that this thread has set, and of its value.
        static REPLACED: RefCell<Vec<(*const (), *const ())>> = const { RefCell::new(Vec::new()) };
    }

    pub(super) fn replacement(place: *const ()) -> *const () {
        REPLACED.with_borrow(|all| {
            all.iter()
                .find(|(own, _)| *own == place)
                .map_or(place, |&(_, value)| value)
        })
    }

    /// Sets a constant for this thread. The value is never freed, since references to it are `'static`.
    pub fn emulate_constant<T: Copy>(constant: &'static Constant<T>, value: T) {
        // One of no size has one value, and may share its address with another.
        if size_of::<T>() > 0 {
            let place = constant.0.get().cast_const().cast();
            REPLACED.with_borrow_mut(|all| {
                all.retain(|(own, _)| *own != place);
                all.push((place, Box::into_raw(Box::new(value)).cast_const().cast()));
            });
        }
    }
}
