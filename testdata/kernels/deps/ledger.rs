//! A library whose state is private, and a kernel of its own.
#![no_std]

use harness::*;

entry_points!(audit);

static mut BALANCES: [u64; THREADS] = [100; THREADS];

#[inline(never)]
pub fn deposit(account: usize, amount: u64) {
    unsafe { BALANCES[account] += amount }
}

#[inline]
pub fn balance(account: usize) -> u64 {
    unsafe { BALANCES[account] }
}

pub fn audit(case: &Case, out: &mut Out) {
    out.int(balance(THREADS - 1 - case.thread as usize));
}
