//! A handler that ignores the message still runs.
#![no_std]
#![feature(abi_ptx, stdarch_nvptx, asm_experimental_arch)]
#![allow(unsafe_op_in_unsafe_fn)]

mod asserts;

#[unsafe(no_mangle)]
static mut FAILED: u32 = 0;

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    unsafe { (&raw mut FAILED).write_volatile(1) };
    loop {}
}
