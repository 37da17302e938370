//! A kernel that lives in a dependency's rlib, where nothing refers to it.
#![no_std]

extern crate ledger;

use harness::*;

kernels!(run; then ledger::audit);

fn run(case: &Case, _: &mut Out) {
    ledger::deposit(case.thread as usize, case.seed % 1000);
}
