//! Every integer operation, at 128 bits and at the narrower widths.
#![no_std]

use harness::*;

kernels!(wide, narrow);

macro_rules! operate {
    ($case:ident, $put:ident: $($int:ty)*) => {$(
        let (a, b, n) = ($case.a as $int, $case.b as $int, $case.b as u32);
        for (value, overflowed) in [a.overflowing_add(b), a.overflowing_sub(b), a.overflowing_mul(b), a.overflowing_pow(n % 5)] {
            $put(value as u128 ^ overflowed as u128);
        }
        for value in [a.checked_div(b), a.checked_rem(b), a.checked_div_euclid(b), a.checked_rem_euclid(b), a.checked_neg()] {
            $put(value.map_or(77, |value| value as u128));
        }
        for value in [
            a.saturating_add(b), a.saturating_sub(b), a.saturating_mul(b), a / 10, a % 7, a.midpoint(b),
            a.wrapping_shl(n), a.wrapping_shr(n), a.rotate_left(n), a.rotate_right(n),
            a.swap_bytes(), a.reverse_bits(), a.min(b), a.max(b), a.max(0).isqrt(),
        ] {
            $put(value as u128);
        }
        for value in [a.count_ones(), a.leading_zeros(), a.trailing_zeros(), a.checked_ilog10().unwrap_or(77), a.cmp(&b) as u32] {
            $put(value as u128);
        }
        $put(a.abs_diff(b) as u128);
    )*};
}

fn wide(case: &Case, out: &mut Out) {
    let mut put = |value| out.wide(value);
    operate!(case, put: u128 i128);
}

fn narrow(case: &Case, out: &mut Out) {
    let mut put = |value| out.int(value as u64);
    operate!(case, put: u64 i64 i32 u16 i8);
}
