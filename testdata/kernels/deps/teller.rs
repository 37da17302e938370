//! A second route to the ledger.
#![no_std]

extern crate ledger;

#[inline(never)]
pub fn pay_interest(account: usize) {
    ledger::deposit(account, ledger::balance(account) / 10)
}
