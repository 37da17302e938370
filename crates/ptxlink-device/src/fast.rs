//! The hardware's approximations for `f32`, of one to three instructions each.
//!
//! They are as accurate as the CUDA intrinsics that they name: a few units in the last place for
//! small arguments, and worse for large ones. On the host they are as accurate as `std`.
//!
//! ```
//! use ptxlink_device::prelude::*;
//!
//! fn sigmoid(x: f32) -> f32 {
//!     fast::div(1.0, 1.0 + fast::exp(-x))
//! }
//! assert!((sigmoid(0.0) - 0.5).abs() < 1e-6);
//! ```

use core::f32::consts::{LN_2, LOG2_10, LOG2_E, LOG10_2};

macro_rules! instructions {
    ($($(#[$doc:meta])* $name:ident($($argument:ident),*) = $host:expr;)*) => {$(
        $(#[$doc])*
        #[inline(always)]
        pub fn $name($($argument: f32),*) -> f32 {
            supplied!("fast_", stringify!($name); ($($argument => f32),*) -> f32; host: $host)
        }
    )*};
}

instructions! {
    /// The sine, best from -π to π: `__sinf()`.
    sin(x) = x.sin();
    /// The cosine, best from -π to π: `__cosf()`.
    cos(x) = x.cos();
    /// 2 to the power `x`: `ex2.approx`.
    exp2(x) = x.exp2();
    /// The logarithm to base 2: `__log2f()`.
    log2(x) = x.log2();
    /// The square root: `sqrt.approx`.
    sqrt(x) = x.sqrt();
    /// The reciprocal of the square root: `rsqrtf()`.
    rsqrt(x) = 1.0 / x.sqrt();
    /// The hyperbolic tangent: `__tanhf()`. Needs sm_75.
    tanh(x) = x.tanh();
    /// `x / y`, or 0 if the magnitude of `y` is over 2¹²⁶: `__fdividef()`.
    div(x, y) = emulate::maths::fast_div(x, y);
    /// `x` clamped from 0 to 1, with 0 for NaN: `__saturatef()`.
    saturate(x) = emulate::maths::saturate(x);
}

/// The tangent: `__tanf()`.
#[inline(always)]
pub fn tan(x: f32) -> f32 {
    div(sin(x), cos(x))
}

/// e to the power `x`: `__expf()`.
#[inline(always)]
pub fn exp(x: f32) -> f32 {
    exp2(x * LOG2_E)
}

/// 10 to the power `x`: `__exp10f()`.
#[inline(always)]
pub fn exp10(x: f32) -> f32 {
    exp2(x * LOG2_10)
}

/// The natural logarithm: `__logf()`.
#[inline(always)]
pub fn ln(x: f32) -> f32 {
    log2(x) * LN_2
}

/// The logarithm to base 10: `__log10f()`.
#[inline(always)]
pub fn log10(x: f32) -> f32 {
    log2(x) * LOG10_2
}

/// A positive `x` to the power `y`: `__powf()`.
#[inline(always)]
pub fn powf(x: f32, y: f32) -> f32 {
    exp2(y * log2(x))
}
