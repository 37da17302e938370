//! Vec, BTreeMap and BinaryHeap on the driver's heap.
#![no_std]

extern crate alloc;

use alloc::{collections::BTreeMap, collections::BinaryHeap, vec::Vec};
use harness::*;

kernels!(run);

#[global_allocator]
static HEAP: Heap = Heap;

fn run(case: &Case, out: &mut Out) {
    let mut state = case.seed;
    let keys: Vec<u32> = (0..case.thread % 60).map(|_| next(&mut state) as u32 % 40).collect();
    let mut counts = BTreeMap::new();
    for &key in &keys {
        *counts.entry(key).or_insert(0u32) += 1;
    }
    let mut commonest: BinaryHeap<_> = counts.iter().map(|(&key, &count)| (count, key)).collect();
    out.int(counts.len() as u64);
    while let Some((count @ 3.., key)) = commonest.pop() {
        out.int(mix(key as u64, count as u64));
    }
}
