//! A kernel that cargo builds to target/nvptx64-nvidia-cuda/release/saxpy.ptx.
//!
//! The kernel ABI is unstable, so use nightly Rust or set RUSTC_BOOTSTRAP=1.
#![no_std]
#![feature(abi_ptx, stdarch_nvptx)]

use core::arch::nvptx;

/// Sets `y[i] = a * x[i] + y[i]`, with one thread for each `i`.
///
/// # Safety
///
/// `x` and `y` must each point to `n` floats.
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn saxpy(n: usize, a: f32, x: *const f32, y: *mut f32) {
    unsafe {
        let i = nvptx::_block_idx_x() as usize * nvptx::_block_dim_x() as usize + nvptx::_thread_idx_x() as usize;
        if i < n {
            *y.add(i) += a * *x.add(i);
        }
    }
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    unsafe { nvptx::trap() }
}
