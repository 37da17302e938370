//! An allocator over the driver's `malloc`.

use core::alloc::{GlobalAlloc, Layout};
use core::ffi::c_void;

unsafe extern "C" {
    fn malloc(size: usize) -> *mut c_void;
    fn free(address: *mut c_void);
}

/// What `malloc` aligns every block to.
const MALLOC_ALIGN: usize = 16;

/// The GPU's heap: 8 MB, unless the host sets `CU_LIMIT_MALLOC_HEAP_SIZE`.
///
/// With the feature `allocator` it is the global allocator, so `extern crate alloc` is all that
/// `Vec` and `Box` need.
///
/// ```
/// extern crate alloc;
///
/// use ptxlink_device::prelude::*;
///
/// #[kernel]
/// pub fn median(values: &[u32], out: Out<u32, PerBlock>) {
///     if let Some((_, out)) = out.element() {
///         let mut sorted = alloc::vec::Vec::from(values);
///         sorted.sort_unstable();
///         *out = sorted[sorted.len() / 2];
///     }
/// }
///
/// fn main() {
///     let mut out = [0];
///     median::emulate(Grid::new(1, 1), &[9, 1, 5], &mut out).unwrap();
///     assert_eq!(out, [5]);
/// }
/// ```
pub struct Heap;

#[cfg(all(target_arch = "nvptx64", feature = "allocator"))]
#[global_allocator]
static HEAP: Heap = Heap;

// SAFETY: blocks come from `malloc`. One that needs more alignment lies inside a larger block, just
// after that block's address.
unsafe impl GlobalAlloc for Heap {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if layout.align() <= MALLOC_ALIGN {
            return unsafe { malloc(layout.size()).cast() };
        }
        let outer = unsafe { malloc(layout.size() + layout.align()) };
        if outer.is_null() {
            return outer.cast();
        }
        unsafe {
            let inner = outer.byte_add(layout.align() - (outer.addr() & (layout.align() - 1)));
            inner.cast::<*mut c_void>().sub(1).write(outer);
            inner.cast()
        }
    }

    #[inline]
    unsafe fn dealloc(&self, address: *mut u8, layout: Layout) {
        if layout.align() <= MALLOC_ALIGN {
            unsafe { free(address.cast()) }
        } else {
            unsafe { free(address.cast::<*mut c_void>().sub(1).read()) }
        }
    }
}
