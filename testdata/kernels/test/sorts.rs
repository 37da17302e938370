//! Stable and unstable sorts. The element's size and the length pick among the library's algorithms.
#![no_std]

extern crate alloc;

use alloc::vec::Vec;
use harness::*;

kernels!(stable_words, stable_pairs, stable_records, unstable_bytes, unstable_doubles, unstable_wide);

#[global_allocator]
static HEAP: Heap = Heap;

/// Returns up to `most` values that are random, ascending, descending or few, by the thread.
fn values<T>(case: &Case, most: usize, make: fn(u64, usize) -> T) -> Vec<T> {
    let (mut state, length) = (case.seed | 1, case.thread as usize / 4 * most / 255);
    let mut key = |i: usize| match case.thread % 4 {
        0 => next(&mut state),
        1 => i as u64 + next(&mut state) % 64 / 63 * 9,
        2 => (length - i) as u64,
        _ => next(&mut state) % 5,
    };
    (0..length).map(|i| make(key(i), i)).collect()
}

fn digest<T>(values: &[T], bits: fn(&T) -> u64) -> u64 {
    values.iter().fold(1, |digest, value| mix(digest, bits(value)))
}

fn stable_words(case: &Case, out: &mut Out) {
    let mut words = values(case, 255, |key, _| key as u32);
    words.sort();
    out.int(digest(&words, |&word| word as u64));
}

/// The second field shows whether equal keys kept their order.
fn stable_pairs(case: &Case, out: &mut Out) {
    let mut pairs = values(case, 255, |key, i| (key as i8, i as u16));
    pairs.sort_by_key(|pair| pair.0);
    out.int(digest(&pairs, |pair| (pair.0 as u64) << 16 | pair.1 as u64));
}

fn stable_records(case: &Case, out: &mut Out) {
    let mut records = values(case, 70, |key, i| [key % 50, i as u64, !key]);
    records.sort_by(|a, b| b[0].cmp(&a[0]));
    out.int(digest(records.as_flattened(), |&word| word));
}

fn unstable_bytes(case: &Case, out: &mut Out) {
    let mut bytes = values(case, 255, |key, _| key as u8);
    bytes.sort_unstable();
    out.bytes(&bytes);
}

fn unstable_doubles(case: &Case, out: &mut Out) {
    let mut doubles = values(case, 120, |key, _| key as i64 as f64 / 3.0);
    doubles.sort_unstable_by(f64::total_cmp);
    out.int(digest(&doubles, |double| double.to_bits()));
}

fn unstable_wide(case: &Case, out: &mut Out) {
    let mut wide = values(case, 70, |key, i| (key as i128) << 64 | i as i128);
    wide.sort_unstable();
    out.int(digest(&wide, |&n| mix((n >> 64) as u64, 1) ^ n as u64));
}
