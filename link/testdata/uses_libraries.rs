//! A kernel that calls into core and into a maths library.
#![no_std]
#![feature(abi_ptx)]

unsafe extern "C" {
    safe fn cbrt(x: f64) -> f64;
}

#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn run(bytes: *const u8, len: usize, out: *mut f64) {
    let text = core::str::from_utf8(unsafe { core::slice::from_raw_parts(bytes, len) });
    unsafe { *out = cbrt(text.map_or(0, |text| text.chars().count()) as f64) };
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    loop {}
}
