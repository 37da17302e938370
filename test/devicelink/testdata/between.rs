#![no_std]

unsafe extern "C" {
    safe fn in_cuda(x: u32) -> u32;
}

#[unsafe(no_mangle)]
pub extern "C" fn in_rust(x: u32) -> u32 {
    in_cuda(x) ^ 1234
}
