//! Counts bytes, first in shared memory and then in global.
#![no_std]

use ptxlink_device::prelude::*;

#[kernel]
pub fn run(bytes: &[u8], counts: &[Atomic<u32>]) {
    shared! { static LOCAL: [u32; 256]; }
    let t = thread_idx().x as usize;
    unsafe { LOCAL[t].write(0) };
    sync_threads();
    for i in grid_stride(bytes.len()) {
        unsafe { LOCAL[bytes[i] as usize].atomic() }.fetch_add(1);
    }
    sync_threads();
    counts[t].fetch_add(unsafe { LOCAL[t].read() });
}
