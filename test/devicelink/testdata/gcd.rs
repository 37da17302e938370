#![no_std]

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    loop {}
}

#[unsafe(no_mangle)]
pub extern "C" fn gcd(a: u32, b: u32) -> u32 {
    // The sort and its bounds checks bring in code from libcore.
    let mut pair = [a, b];
    pair.sort_unstable();
    while let Some(rest) = pair[1].checked_rem(pair[0]) {
        pair = [rest, pair[0]];
    }
    pair[1]
}
