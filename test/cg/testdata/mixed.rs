//! Calls into mixed.cu, and is called from it.
#![no_std]
#![feature(abi_ptx, stdarch_nvptx)]

use core::arch::nvptx::*;

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    unsafe { trap() }
}

unsafe extern "C" {
    safe fn cuda_scale(x: u32, factor: f64) -> u64;
}

#[unsafe(no_mangle)]
pub extern "C" fn rust_collatz(mut n: u64) -> u32 {
    let mut steps = 0;
    while n > 1 {
        n = if n % 2 == 0 { n / 2 } else { 3 * n + 1 };
        steps += 1;
    }
    steps
}

#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn rust_calls_cuda(out: *mut u64) {
    unsafe {
        let i = _thread_idx_x() as u32;
        *out.add(i as usize) = cuda_scale(i, 2.5);
    }
}
