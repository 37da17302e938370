//! Small arrays that iterators walk end up in registers.
#![no_std]
#![feature(abi_ptx, stdarch_nvptx, asm_experimental_arch)]
#![allow(unsafe_op_in_unsafe_fn)]

#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn run(points: *const [f32; 3], len: usize, out: *mut [f32; 3]) {
    let mut total = [0.0; 3];
    for &point in core::slice::from_raw_parts(points, len) {
        for (sum, x) in total.iter_mut().zip(point) {
            *sum += x;
        }
    }
    *out = total;
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    unsafe { core::arch::nvptx::trap() }
}
