//! What the compute kernels share. Each has a twin in CUDA C++ that does the same
//! arithmetic in the same order.
#![allow(dead_code, unused_macros, unused_imports)]

use core::arch::nvptx;

pub use core::intrinsics::{fmaf32 as fma, sqrtf32 as sqrt};

#[inline(always)]
pub fn thread() -> (usize, usize) {
    unsafe { (nvptx::_thread_idx_x() as usize, nvptx::_thread_idx_y() as usize) }
}

#[inline(always)]
pub fn block() -> (usize, usize) {
    unsafe { (nvptx::_block_idx_x() as usize, nvptx::_block_idx_y() as usize) }
}

#[inline(always)]
pub fn sync() {
    unsafe { nvptx::_syncthreads() }
}

/// Declares so many floats of shared memory, which Rust has no syntax for.
macro_rules! shared_floats {
    ($count:expr) => {{
        let address: *mut f32;
        core::arch::asm!(
            "{{ .shared .align 16 .f32 floats[{count}]; cvta.shared.u64 {address}, floats; }}",
            count = const $count, address = out(reg64) address, options(nostack, nomem),
        );
        address
    }};
}
pub(crate) use shared_floats;

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    unsafe { nvptx::trap() }
}
