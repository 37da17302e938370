//! A handler that only traps needs no message, so no formatting is linked.
#![no_std]
#![feature(abi_ptx, stdarch_nvptx, asm_experimental_arch)]
#![allow(unsafe_op_in_unsafe_fn)]

mod asserts;

/// The functions that report a bad slice of a string call each other.
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn skip(text: *mut &str, n: usize) {
    *text = &(&*text)[n..];
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    unsafe { core::arch::nvptx::trap() }
}
