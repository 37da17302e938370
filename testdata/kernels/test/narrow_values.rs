//! Values that are narrower than the register that they come from, or go to. LLVM and ptxas
//! have both left the wrong bits in the rest of the register.
#![no_std]

use core::hint::black_box;
use harness::*;

kernels!(low_bits_as_argument, negated_minimum, float_bits, bytes, halves);

#[inline(never)]
#[unsafe(no_mangle)]
fn triple(a: u32) -> u64 {
    a as u64 * 3
}

/// The edge values hold 1 << 31, which saturates to i16::MIN below.
fn input(case: &Case) -> u64 {
    if case.thread == 1 { 41067823 } else { case.a as u64 }
}

fn low_bits_as_argument(case: &Case, out: &mut Out) {
    out.int(triple((input(case) as f64).to_bits() as u32));
}

/// -i16::MIN must stay negative.
fn negated_minimum(case: &Case, out: &mut Out) {
    let n = ((input(case) as i32 as f64 / 37.0) as i16).wrapping_neg();
    out.int(n as u64 ^ triple(n as u16 as u32));
}

/// Passes, returns and stores the low bits of a float.
macro_rules! truncate {
    ($case:ident, $out:ident: $($float:ident $narrow:ident),*) => {$({
        #[inline(never)]
        fn take(n: $narrow) -> u64 {
            (n as u64).wrapping_mul(3)
        }
        #[inline(never)]
        fn take_pair(pair: [$narrow; 2]) -> u64 {
            mix(pair[0] as u64, 1) ^ pair[1] as u64
        }
        #[inline(never)]
        fn give(n: u64) -> $narrow {
            (n as $float).to_bits() as $narrow
        }
        #[inline(never)]
        fn store(n: u64, to: &mut [$narrow; 2]) {
            to[0] = (n as $float).to_bits() as $narrow
        }
        let low = ($case.seed as $float).to_bits() as $narrow;
        let mut stored = black_box([1; 2]);
        store($case.seed, &mut stored);
        for value in [take(low), take_pair([low, $case.thread as $narrow]), give($case.seed) as u64, take_pair(stored)] {
            $out.int(value);
        }
    })*};
}

fn float_bits(case: &Case, out: &mut Out) {
    truncate!(case, out: f64 u32, f64 i32, f64 u16, f64 i8, f32 i16, f32 u8);
}

/// Widens each result in two ways. One operand saturates, so it is often the minimum.
macro_rules! widen {
    ($case:ident, $out:ident: $signed:ident $unsigned:ident) => {
        let (n, m, by) = ((input($case) as i32 as f64 / 37.0) as $signed, $case.b as $signed, $case.thread);
        widen!($out, $unsigned:
            n.wrapping_neg(), n.wrapping_abs(), m.wrapping_neg(), m.wrapping_abs(), n.saturating_neg(), !n,
            n.wrapping_sub(m), n.wrapping_add(m), n.wrapping_mul(m), n.checked_div(m).unwrap_or(1),
            n.wrapping_shl(by), n.wrapping_shr(by), (n as $unsigned).wrapping_shr(by) as $signed, n.rotate_left(by),
            n.min(m), n.max(m), n.wrapping_neg().min(m), n.wrapping_abs().max(m), (n as $unsigned).min(m as $unsigned) as $signed
        );
    };
    ($out:ident, $unsigned:ident: $($value:expr),*) => {$(
        let value = $value;
        $out.int(value as u64 ^ triple(value as $unsigned as u32));
        $out.exact(value as f32);
    )*};
}

fn bytes(case: &Case, out: &mut Out) {
    widen!(case, out: i8 u8);
}

fn halves(case: &Case, out: &mut Out) {
    widen!(case, out: i16 u16);
}
