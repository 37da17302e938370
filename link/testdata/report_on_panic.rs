//! A handler that reads its argument gets it.
#![no_std]
#![feature(abi_ptx, stdarch_nvptx, asm_experimental_arch)]
#![allow(unsafe_op_in_unsafe_fn)]

#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn run(data: *mut f64, len: usize, i: usize) {
    let data = core::slice::from_raw_parts_mut(data, len);
    assert!(data[i] > 0.0, "{} at {i} is not positive", data[i]);
    data[i] = 1.0 / data[i];
}

#[unsafe(no_mangle)]
static mut LINE: u32 = 0;

#[panic_handler]
fn panic(info: &core::panic::PanicInfo) -> ! {
    unsafe { (&raw mut LINE).write_volatile(info.location().map_or(0, |at| at.line())) };
    loop {}
}
