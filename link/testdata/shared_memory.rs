//! Two arrays in shared memory stay two, and are accessed as shared memory.
#![no_std]
#![feature(abi_ptx, stdarch_nvptx, asm_experimental_arch)]
#![allow(unsafe_op_in_unsafe_fn)]

macro_rules! shared {
    () => {{
        let address: *mut u32;
        core::arch::asm!("{{ .shared .align 4 .b32 words[64]; cvta.shared.u64 {}, words; }}", out(reg64) address);
        address
    }};
}

#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn run(out: *mut u32, i: usize, j: usize) {
    let (a, b) = (shared!(), shared!());
    (*a.add(i), *b.add(i)) = (1, 2);
    core::arch::nvptx::_syncthreads();
    *out = *a.add(j) + *b.add(j);
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    unsafe { core::arch::nvptx::trap() }
}
