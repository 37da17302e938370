//! The operators, which are exact: no fusing, no flushing of subnormals, and a true remainder.
#![no_std]

use core::hint::black_box;
use harness::*;

kernels!(run);

fn run(case: &Case, out: &mut Out) {
    let Case { x, y, z, p, q, r, .. } = *case;
    out.exact(black_box(1e25f64) % black_box(3.7));
    out.exact(black_box(1e25f32) % black_box(3.7));
    out.exact(x % y);
    out.exact(p % q);
    out.exact(x % 3.7);
    out.exact(x * y + z);
    out.exact(p * q - r);
    out.exact(x / y);
    out.exact(p / q);
    out.exact(x as f32);
    out.exact(p as f64);
    out.int(x.partial_cmp(&y).map_or(2, |order| order as i64) as u64);
    out.int(x.classify() as u64);
    out.int(p.classify() as u64);
}
