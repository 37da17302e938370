//! Floats of 16 bits, alone and in pairs.

// These are `repr(C)`, not transparent, so that they are passed as C++ passes its structs.

use core::{cmp::Ordering, fmt, ops};

/// An IEEE half-precision float: `__half`.
///
/// The 16-bit floats pass to and from C++ functions as CUDA's types do. C++ passes a pair by address,
/// so the link adapts such a call, for which the C++ object needs PTX beside its machine code. On the
/// host, `F16` and [`Bf16`] convert to and from the `half` crate's types with `From`.
///
/// ```
/// use ptxlink_device::prelude::*;
///
/// fn halve(x: F16) -> F16 {
///     x * F16::from_f32(0.5)
/// }
/// assert_eq!(halve(F16::ONE).to_f32(), 0.5);
/// ```
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct F16(u16);

/// A float with the range of `f32` and 8 bits of precision: `__nv_bfloat16`. Before sm_80 its
/// arithmetic goes through `f32`, with the same results.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Bf16(u16);

/// Two [`F16`], on which one instruction works at once: `__half2`.
///
/// ```
/// use ptxlink_device::prelude::*;
///
/// fn line(x: F16x2) -> F16x2 {
///     x.mul_add(F16x2::from_f32(2.0, 2.0), F16x2::splat(F16::ONE))
/// }
/// assert_eq!(line(F16x2::from_f32(1.0, 3.0)).high().to_f32(), 7.0);
/// ```
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct F16x2(u32);

/// Two [`Bf16`], on which one instruction works at once: `__nv_bfloat162`.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Bf16x2(u32);

macro_rules! operators {
    ($type:ident, $bits:ty, $suffix:literal: $($trait:ident $method:ident $assign:ident $assign_method:ident),*) => {$(
        impl ops::$trait for $type {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(supplied!(stringify!($method), "_", $suffix; (self.0 => $bits, other.0 => $bits) -> $bits;
                    host: Self::FORMAT.map([self.0, other.0], |[x, y]| ops::$trait::$method(x, y)) as $bits))
            }
        }

        impl ops::$assign for $type {
            #[inline(always)]
            fn $assign_method(&mut self, other: Self) {
                *self = ops::$trait::$method(*self, other);
            }
        }
    )*};
}

/// Defines what scalars and pairs share.
macro_rules! arithmetic {
    ($($type:ident, $bits:ty, $suffix:literal, $format:ident;)*) => {$(
        impl $type {
            #[cfg(not(target_arch = "nvptx64"))]
            const FORMAT: crate::emulate::maths::Half = crate::emulate::maths::Half::$format;

            /// The value with these bits.
            #[inline(always)]
            pub const fn from_bits(bits: $bits) -> Self {
                Self(bits)
            }

            /// The value's bits.
            #[inline(always)]
            pub const fn to_bits(self) -> $bits {
                self.0
            }

            #[inline(always)]
            pub(crate) const fn from_ne_bytes(bytes: [u8; size_of::<$bits>()]) -> Self {
                Self(<$bits>::from_ne_bytes(bytes))
            }

            #[inline(always)]
            pub(crate) const fn to_ne_bytes(self) -> [u8; size_of::<$bits>()] {
                self.0.to_ne_bytes()
            }

            /// `self * a + b`, rounded once.
            #[inline(always)]
            pub fn mul_add(self, a: Self, b: Self) -> Self {
                Self(supplied!("mul_add_", $suffix; (self.0 => $bits, a.0 => $bits, b.0 => $bits) -> $bits;
                    host: Self::FORMAT.map([self.0, a.0, b.0], emulate::maths::mul_add) as $bits))
            }

            /// The magnitude.
            #[inline(always)]
            pub fn abs(self) -> Self {
                Self(supplied!("abs_", $suffix; (self.0 => $bits) -> $bits;
                    host: Self::FORMAT.map([self.0], |[x]| x.abs()) as $bits))
            }

            /// The lesser, or the one that is not NaN.
            #[inline(always)]
            pub fn min(self, other: Self) -> Self {
                Self(supplied!("min_", $suffix; (self.0 => $bits, other.0 => $bits) -> $bits;
                    host: Self::FORMAT.map([self.0, other.0], emulate::maths::min) as $bits))
            }

            /// The greater, or the one that is not NaN.
            #[inline(always)]
            pub fn max(self, other: Self) -> Self {
                Self(supplied!("max_", $suffix; (self.0 => $bits, other.0 => $bits) -> $bits;
                    host: Self::FORMAT.map([self.0, other.0], emulate::maths::max) as $bits))
            }
        }

        impl ops::Neg for $type {
            type Output = Self;

            #[inline(always)]
            fn neg(self) -> Self {
                Self(supplied!("neg_", $suffix; (self.0 => $bits) -> $bits;
                    host: Self::FORMAT.map([self.0], |[x]| -x) as $bits))
            }
        }

        operators!($type, $bits, $suffix: Add add AddAssign add_assign, Sub sub SubAssign sub_assign,
            Mul mul MulAssign mul_assign, Div div DivAssign div_assign);
    )*};
}

arithmetic! {
    F16, u16, "f16", F16;
    Bf16, u16, "bf16", Bf16;
    F16x2, u32, "f16x2", F16;
    Bf16x2, u32, "bf16x2", Bf16;
}

/// Has a narrow float convert, compare and print as the `f32` that it widens to, and its pair print as two.
macro_rules! widened {
    ($scalar:ident, $pair:ident) => {
        impl From<$scalar> for f32 {
            #[inline(always)]
            fn from(x: $scalar) -> f32 {
                x.to_f32()
            }
        }

        impl PartialEq for $scalar {
            #[inline(always)]
            fn eq(&self, other: &Self) -> bool {
                self.to_f32() == other.to_f32()
            }
        }

        impl core::fmt::Debug for $scalar {
            #[inline]
            fn fmt(&self, f: &mut core::fmt::Formatter) -> core::fmt::Result {
                core::fmt::Debug::fmt(&self.to_f32(), f)
            }
        }

        impl core::fmt::Debug for $pair {
            #[inline]
            fn fmt(&self, f: &mut core::fmt::Formatter) -> core::fmt::Result {
                core::fmt::Debug::fmt(&(self.low(), self.high()), f)
            }
        }
    };
}
pub(crate) use widened;

macro_rules! formats {
    ($($scalar:ident, $pair:ident, $suffix:literal, one is $one:literal, like $other:ty;)*) => {$(
        impl $scalar {
            /// Positive zero.
            pub const ZERO: Self = Self(0);
            /// One.
            pub const ONE: Self = Self($one);

            /// The nearest value, with ties to even.
            #[inline(always)]
            pub fn from_f32(x: f32) -> Self {
                Self(supplied!("narrow_", $suffix; (x => f32) -> u16; host: Self::FORMAT.narrow(x)))
            }

            /// The same value as an `f32`.
            #[inline(always)]
            pub fn to_f32(self) -> f32 {
                supplied!("widen_", $suffix; (self.0 => u16) -> f32; host: Self::FORMAT.widen(self.0))
            }
        }

        widened!($scalar, $pair);

        #[cfg(not(target_arch = "nvptx64"))]
        impl From<$other> for $scalar {
            #[inline]
            fn from(x: $other) -> Self {
                Self(x.to_bits())
            }
        }

        #[cfg(not(target_arch = "nvptx64"))]
        impl From<$scalar> for $other {
            #[inline]
            fn from(x: $scalar) -> Self {
                Self::from_bits(x.0)
            }
        }

        impl PartialOrd for $scalar {
            #[inline(always)]
            fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
                self.to_f32().partial_cmp(&other.to_f32())
            }
        }

        impl fmt::Display for $scalar {
            #[inline]
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                fmt::Display::fmt(&self.to_f32(), f)
            }
        }

        impl $pair {
            /// The pair in which `low` comes first in memory.
            #[inline(always)]
            pub const fn new(low: $scalar, high: $scalar) -> Self {
                Self((high.0 as u32) << 16 | low.0 as u32)
            }

            /// The pair of `x` twice.
            #[inline(always)]
            pub const fn splat(x: $scalar) -> Self {
                Self::new(x, x)
            }

            /// The pair of the nearest values, with ties to even.
            #[inline(always)]
            pub fn from_f32(low: f32, high: f32) -> Self {
                Self(supplied!("narrow_", $suffix, "x2"; (low => f32, high => f32) -> u32;
                    host: Self::new($scalar::from_f32(low), $scalar::from_f32(high)).0))
            }

            /// The first element.
            #[inline(always)]
            pub const fn low(self) -> $scalar {
                $scalar(self.0 as u16)
            }

            /// The second element.
            #[inline(always)]
            pub const fn high(self) -> $scalar {
                $scalar((self.0 >> 16) as u16)
            }
        }

        impl PartialEq for $pair {
            #[inline(always)]
            fn eq(&self, other: &Self) -> bool {
                self.low() == other.low() && self.high() == other.high()
            }
        }
    )*};
}

formats! {
    F16, F16x2, "f16", one is 0x3c00, like ::half::f16;
    Bf16, Bf16x2, "bf16", one is 0x3f80, like ::half::bf16;
}
