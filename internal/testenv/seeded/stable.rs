//! What a program on stable Rust uses in place of `core::intrinsics`, and to sum up the device crate's types.
#![no_std]

use harness::mix;
use ptxlink_device::prelude::*;
use seeded_support::Value;

macro_rules! intrinsics {
    ($($method:ident($($argument:ident $(: $type:ty)?),*): $single:ident $double:ident;)*) => {$(
        intrinsics!($single f32 $method $($argument $($type)?),*);
        intrinsics!($double f64 $method $($argument $($type)?),*);
    )*};
    ($name:ident $float:ident $method:ident $argument:ident $type:ty) => {
        #[inline]
        pub fn $name(x: $float, $argument: $type) -> $float { x.$method($argument) }
    };
    ($name:ident $float:ident $method:ident $($argument:ident),*) => {
        #[inline]
        pub fn $name(x: $float, $($argument: $float),*) -> $float { x.$method($($argument),*) }
    };
}

intrinsics! {
    sqrt(): sqrtf32 sqrtf64;
    floor(): floorf32 floorf64;
    ceil(): ceilf32 ceilf64;
    trunc(): truncf32 truncf64;
    round(): roundf32 roundf64;
    round_ties_even(): round_ties_even_f32 round_ties_even_f64;
    mul_add(a, b): fmaf32 fmaf64;
    sin(): sinf32 sinf64;
    cos(): cosf32 cosf64;
    exp(): expf32 expf64;
    exp2(): exp2f32 exp2f64;
    ln(): logf32 logf64;
    log2(): log2f32 log2f64;
    log10(): log10f32 log10f64;
    powf(n): powf32 powf64;
    powi(n: i32): powif32 powif64;
}

/// A number that atomics and shuffles take. A pair is made of `x` and of `1 - x`.
pub trait Number: Copy {
    fn of(x: f32) -> Self;
    fn summary(self) -> u64;
}

macro_rules! numbers {
    ($($type:ty),*: |$x:ident| $of:expr, |$value:ident| $summary:expr) => {$(
        impl Number for $type {
            #[inline]
            fn of($x: f32) -> Self { $of }
            #[inline]
            fn summary(self) -> u64 { let $value = self; $summary }
        }
    )*};
}

numbers!(i32, u32, i64, u64, f32, f64: |x| x as Self, |n| n.digest());
numbers!(F16, Bf16: |x| Self::from_f32(x), |x| x.to_f32().digest());
numbers!(F16x2, Bf16x2: |x| Self::from_f32(x, 1.0 - x), |x| mix(mix(1, x.low().summary()), x.high().summary()));
