//! A strong definition beats a weak one, a lone weak one stands, and a weak reference may be null.
#![no_std]
#![feature(linkage)]

extern crate defaults;

use harness::*;

kernels!(run);

#[unsafe(no_mangle)]
pub extern "C" fn scale_hook(x: u64) -> u64 {
    x * 3
}

unsafe extern "C" {
    #[linkage = "extern_weak"]
    safe static absent_hook: Option<extern "C" fn(u64) -> u64>;
}

fn run(case: &Case, out: &mut Out) {
    out.int(defaults::apply(case.thread as u64));
    out.int(absent_hook.map_or(7, |hook| hook(case.seed)));
}
