//! Casts between floats and integers of every width, which saturate and round to even.
#![no_std]

use harness::*;

kernels!(run);

macro_rules! convert {
    ($case:ident, $out:ident: $($int:ty)*) => {$(
        $out.wide($case.x as $int as u128);
        $out.wide($case.p as $int as u128);
        $out.exact($case.a as $int as f64);
        $out.exact($case.a as $int as f32);
        $out.wide(unsafe { ($case.z.abs() / 2.0).to_int_unchecked::<$int>() } as u128);
        $out.wide(unsafe { ($case.r.abs() / 2.0).to_int_unchecked::<$int>() } as u128);
    )*};
}

fn run(case: &Case, out: &mut Out) {
    convert!(case, out: u128 i128);
    convert!(case, out: u64 i64);
    convert!(case, out: u32 i32);
    convert!(case, out: u16 i16 u8 i8);
}
