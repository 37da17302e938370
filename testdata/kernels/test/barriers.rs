//! A prefix sum in shared memory, with the barriers behind a call.
#![no_std]

use harness::*;

kernels!(run; with barriers);

/// Out of line, so that rustc cannot copy the barriers onto the branches around the call.
#[inline(never)]
fn exchange(words: *mut u64, lane: usize, from: usize, value: u64) -> u64 {
    unsafe {
        words.add(lane).write_volatile(value);
        sync_block();
        let other = words.add(from).read_volatile();
        sync_block();
        other
    }
}

fn run(case: &Case, out: &mut Out) {
    let (words, lane) = (block_memory(), case.thread as usize % BLOCK);
    let mut sum = case.seed >> 8;
    for step in 0..BLOCK.ilog2() {
        let other = exchange(words, lane, lane.wrapping_sub(1 << step) % BLOCK, sum);
        if lane >= 1 << step {
            sum += other;
        }
    }
    out.int(sum);
}
