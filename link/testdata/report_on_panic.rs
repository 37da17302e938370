//! A handler that reads its argument gets it.
#![no_std]
#![feature(abi_ptx, stdarch_nvptx, asm_experimental_arch)]
#![allow(unsafe_op_in_unsafe_fn)]

mod asserts;

#[unsafe(no_mangle)]
static mut LINE: u32 = 0;

#[panic_handler]
fn panic(info: &core::panic::PanicInfo) -> ! {
    unsafe { (&raw mut LINE).write_volatile(info.location().map_or(0, |at| at.line())) };
    loop {}
}
