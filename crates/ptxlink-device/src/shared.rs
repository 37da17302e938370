//! Shared memory.

use crate::atomic::{BlockAtomic, Number};
use core::{cell::UnsafeCell, mem::MaybeUninit, ops::Deref, slice};

/// Declares statics in shared memory, of which each block has its own copy: `__shared__`.
///
/// Each is a [`Shared`] of the type given, aligned to 16 bytes, and holds nothing until it is
/// written. It costs memory only in the kernels that use it. As with any static, all instances of a
/// generic function have the same one, and its type cannot depend on their parameters.
///
/// ```
/// use ptxlink_device::prelude::*;
///
/// #[kernel(block = (16, 16))]
/// pub unsafe fn transpose(matrix: *mut [[f32; 16]; 16]) {
///     shared! { static TILE: [[f32; 17]; 16]; }
///     let (x, y) = (thread_idx().x as usize, thread_idx().y as usize);
///     unsafe {
///         TILE[y][x].write((*matrix)[y][x]);
///         sync_threads();
///         (*matrix)[y][x] = TILE[x][y].read();
///     }
/// }
/// ```
#[macro_export]
macro_rules! shared {
    ($($(#[$attribute:meta])* $visibility:vis static $name:ident: $type:ty;)+) => {$(
        $(#[$attribute])*
        // `used` tells rustc that code which it cannot see has the address. It would otherwise
        // split an array into its elements, or move a scalar into the one function that uses it.
        #[cfg_attr(target_arch = "nvptx64", used, unsafe(link_section = ".shared"))]
        $visibility static $name: $crate::vector::Aligned<$crate::Shared<$type>> =
            $crate::vector::Aligned($crate::Shared::uninit());
    )+};
}

/// A place in shared memory, from [`shared!`] or [`dynamic_shared`].
///
/// A shared array is an array of shared elements, so it is indexed, with bounds checks, and
/// iterated as usual. Reads and writes are unsafe because only barriers keep them from racing.
#[repr(transparent)]
pub struct Shared<T>(UnsafeCell<MaybeUninit<T>>);

// SAFETY: every access is unsafe, and its caller rules out races.
unsafe impl<T: Send> Sync for Shared<T> {}

impl<T> Shared<T> {
    #[doc(hidden)]
    pub const fn uninit() -> Self {
        Self(UnsafeCell::new(MaybeUninit::uninit()))
    }

    /// The place's address, which means something only in this block.
    #[inline(always)]
    pub const fn as_ptr(&self) -> *mut T {
        self.0.get().cast()
    }

    /// Returns the value.
    ///
    /// # Safety
    /// The block must have written it. A barrier must lie between this read and any other thread's write.
    #[inline(always)]
    pub unsafe fn read(&self) -> T
    where
        T: Copy,
    {
        unsafe { *self.as_ptr() }
    }

    /// Sets the value, without dropping an earlier one.
    ///
    /// # Safety
    /// A barrier must lie between this write and any other thread's access.
    #[inline(always)]
    pub unsafe fn write(&self, value: T) {
        unsafe { self.as_ptr().write(value) }
    }

    /// The place as an atomic, which the block's threads may update at once.
    ///
    /// # Safety
    /// The block must write it before any operation reads it. A barrier must lie between an atomic
    /// operation and another thread's [`read`](Self::read) or [`write`](Self::write).
    #[inline(always)]
    pub unsafe fn atomic(&self) -> &BlockAtomic<T>
    where
        T: Number,
    {
        unsafe { BlockAtomic::from_ptr(self.as_ptr()) }
    }
}

impl<T, const N: usize> Deref for Shared<[T; N]> {
    type Target = [Shared<T>; N];

    #[inline(always)]
    fn deref(&self) -> &Self::Target {
        // SAFETY: `Shared` is transparent, so the layouts agree.
        unsafe { &*self.as_ptr().cast() }
    }
}

/// The shared memory whose size the launch gave, as however many `T` fit: `extern __shared__ T[]`.
///
/// Every call gives the same memory, aligned to 16 bytes.
///
/// ```
/// use ptxlink_device::prelude::*;
///
/// #[kernel]
/// pub unsafe fn reverse(values: *mut u32) {
///     let (buffer, i) = (dynamic_shared::<u32>(), thread_idx().x as usize);
///     unsafe {
///         buffer[i].write(*values.add(i));
///         sync_threads();
///         *values.add(i) = buffer[block_dim().x as usize - 1 - i].read();
///     }
/// }
/// ```
#[inline(always)]
pub fn dynamic_shared<T>() -> &'static [Shared<T>] {
    const {
        assert!(
            size_of::<T>() > 0 && align_of::<T>() <= 16,
            "the type must have a size, and an alignment of at most 16"
        )
    };
    let start = supplied!("dynamic_shared"; () -> *mut u8);
    let bytes = supplied!("dynamic_shared_size"; () -> u32);
    // SAFETY: the memory lasts as long as the block, and a `Shared` may hold any bytes.
    unsafe { slice::from_raw_parts(start.cast(), bytes as usize / size_of::<T>()) }
}
