//! Kernels and crates all see one copy of a mutable static.
#![no_std]

extern crate ledger;
extern crate teller;

use harness::*;

kernels!(write, read);

static mut SEEDS: [u64; THREADS] = [0; THREADS];

fn write(case: &Case, _: &mut Out) {
    let account = case.thread as usize;
    unsafe { SEEDS[account] = case.seed };
    ledger::deposit(account, case.seed % 1000);
    teller::pay_interest(account);
}

fn read(case: &Case, out: &mut Out) {
    let neighbour = (case.thread as usize + BLOCK) % THREADS;
    out.int(unsafe { SEEDS[neighbour] });
    out.int(ledger::balance(neighbour));
}
