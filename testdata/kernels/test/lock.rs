//! A spin lock shared between blocks. Without its fences, updates to the plain data are lost.
#![no_std]

use core::sync::atomic::{AtomicU32, Ordering::*};
use harness::*;

kernels!(by_swap, by_compare_exchange, read);

static LOCK: AtomicU32 = AtomicU32::new(0);
static mut TOTALS: [u64; 40] = [0; 40];

fn add(amount: u64) {
    let totals = unsafe { &mut *(&raw mut TOTALS) };
    totals[0] += 1;
    totals[1 + amount as usize % 39] += amount;
}

fn by_swap(case: &Case, _: &mut Out) {
    for round in 0..4 {
        while LOCK.swap(1, Acquire) != 0 {}
        add(case.thread as u64 + round);
        LOCK.swap(0, Release);
    }
}

fn by_compare_exchange(case: &Case, _: &mut Out) {
    for round in 0..4 {
        while LOCK.compare_exchange_weak(0, 1, Acquire, Relaxed).is_err() {}
        add(case.thread as u64 * round);
        LOCK.store(0, Release);
    }
}

fn read(case: &Case, out: &mut Out) {
    out.int(unsafe { TOTALS[case.thread as usize % 40] });
}
