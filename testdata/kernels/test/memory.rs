//! Copies, fills and comparisons whose length is known only at run time.
#![no_std]

use harness::*;

kernels!(run);

fn run(case: &Case, out: &mut Out) {
    let mut state = case.seed;
    let original: [u8; 200] = core::array::from_fn(|_| next(&mut state) as u8 | 1);
    let [from, to, len] = [0; 3].map(|_| next(&mut state) as usize % 100);
    let mut bytes = original;
    bytes.copy_within(from..from + len, to);
    out.bytes(&bytes);
    out.int(bytes[..len].cmp(&original[..len]) as u64);
    out.int((bytes[to..] == original[to..]) as u64);
    bytes[from..from + len].fill(0);
    bytes[..len].copy_from_slice(&original[to..to + len]);
    bytes[199] = 0;
    out.bytes(unsafe { core::ffi::CStr::from_ptr(bytes.as_ptr().cast()) }.to_bytes());
}
