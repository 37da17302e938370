//! Counts bytes, first in shared memory and then in global.
#![cfg_attr(target_arch = "nvptx64", no_std)]

use ptxlink_device::prelude::*;

#[kernel]
pub fn run(bytes: &[u8], counts: &[Atomic<u32>]) {
    shared! { static LOCAL: [u32; 256]; }
    let t = thread_idx().x as usize;
    LOCAL[t].store(0);
    sync_threads();
    for i in grid_stride(bytes.len()) {
        LOCAL[bytes[i] as usize].atomic().fetch_add(1);
    }
    sync_threads();
    counts[t].fetch_add(LOCAL[t].load());
}

#[test]
fn emulates() {
    use crate::*;
    let bytes: Vec<u8> = words(5000).iter().map(|&word| word as u8).collect();
    let (mut counts, mut want) = ([0; 256], [0; 256]);
    run::emulate(Grid::new(3, 256), &bytes, &mut counts).unwrap();
    bytes.iter().for_each(|&byte| want[byte as usize] += 1);
    assert_eq!(counts, want);
}
