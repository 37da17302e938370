#![no_std]

#[unsafe(no_mangle)]
#[unsafe(link_section = ".kernel")]
pub extern "C" fn square(value: &mut u32) {
    *value *= *value;
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    loop {}
}
