//! Floats of 8 bits, alone and in pairs. They are for storage and for [`wgmma`](crate::wgmma), and have no arithmetic.
//!
//! From sm_89 one instruction converts a pair. Older GPUs and the host give the same results with several.
//!
//! ```
//! use ptxlink_device::fp8::{F8E4M3, F8E5M2};
//!
//! assert_eq!(F8E4M3::from_f32(0.3).to_f32(), 0.3125);
//! assert_eq!(F8E4M3::from_f32(1e9).to_f32(), 448.0);
//! assert_eq!(F8E5M2::from_f32(1e9).to_f32(), 57344.0);
//! ```

use crate::half::widened;
use crate::{F16, F16x2, arch, ptx};

const NAN: u8 = 0x7f;
const HALF_NAN: F16 = F16::from_bits(0x7fff);

/// Rounds to a format with so many bits of fraction, and stops at its largest finite value.
#[inline]
fn narrow(x: f32, fraction: u32, largest: u8) -> u8 {
    if x.is_nan() {
        return NAN;
    }
    let (bias, dropped, magnitude) = ((64 >> fraction) - 1, 23 - fraction, x.abs().to_bits());
    let code = if magnitude < (128 - bias) << 23 {
        // The last bit of this is worth the least subnormal, so adding it rounds.
        let ruler = f32::from_bits((128 - bias + dropped) << 23);
        (x.abs() + ruler).to_bits() - ruler.to_bits()
    } else {
        let bits = magnitude - ((127 - bias) << 23);
        (bits + (1 << (dropped - 1)) - 1 + (bits >> dropped & 1)) >> dropped
    };
    (x.to_bits() >> 24) as u8 & 0x80 | code.min(largest.into()) as u8
}

#[inline]
fn widen_e4m3(bits: u8) -> F16 {
    // In the place of a half's bits, the exponent is 8 too low.
    let scaled = F16::from_bits(u16::from(bits & 0x80) << 8 | u16::from(bits & 0x7f) << 7);
    if bits & 0x7f == NAN {
        HALF_NAN
    } else {
        F16::from_f32(scaled.to_f32() * 256.0)
    }
}

#[inline]
fn widen_e5m2(bits: u8) -> F16 {
    if bits & 0x7f > 0x7c {
        HALF_NAN
    } else {
        F16::from_bits(u16::from(bits) << 8)
    }
}

macro_rules! formats {
    ($($(#[$doc:meta])* $scalar:ident, $pair:ident, $name:literal, $fraction:literal, $largest:literal, $widen:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Default)]
        #[repr(transparent)]
        pub struct $scalar(u8);

        #[doc = concat!("Two [`", stringify!($scalar), "`]: `__nv_fp8x2_", $name, "`.")]
        #[derive(Clone, Copy, Default)]
        #[repr(transparent)]
        pub struct $pair(u16);

        impl $scalar {
            /// The largest finite value.
            pub const MAX: Self = Self($largest);

            /// The value with these bits.
            #[inline(always)]
            pub const fn from_bits(bits: u8) -> Self {
                Self(bits)
            }

            /// The value's bits.
            #[inline(always)]
            pub const fn to_bits(self) -> u8 {
                self.0
            }

            /// The nearest finite value, with ties to even. NaN stays NaN.
            #[inline(always)]
            pub fn from_f32(x: f32) -> Self {
                $pair::from_f32(x, 0.0).low()
            }

            /// The same value as an `f32`.
            #[inline(always)]
            pub fn to_f32(self) -> f32 {
                $pair(self.0 as u16).to_f16x2().low().to_f32()
            }
        }

        impl $pair {
            /// The pair with these bits.
            #[inline(always)]
            pub const fn from_bits(bits: u16) -> Self {
                Self(bits)
            }

            /// The pair's bits.
            #[inline(always)]
            pub const fn to_bits(self) -> u16 {
                self.0
            }

            /// The pair in which `low` comes first in memory.
            #[inline(always)]
            pub const fn new(low: $scalar, high: $scalar) -> Self {
                Self((high.0 as u16) << 8 | low.0 as u16)
            }

            /// The first element.
            #[inline(always)]
            pub const fn low(self) -> $scalar {
                $scalar(self.0 as u8)
            }

            /// The second element.
            #[inline(always)]
            pub const fn high(self) -> $scalar {
                $scalar((self.0 >> 8) as u8)
            }

            /// The pair of the nearest finite values, with ties to even.
            #[inline(always)]
            pub fn from_f32(low: f32, high: f32) -> Self {
                if arch::sm() < 89 {
                    return Self::new($scalar(narrow(low, $fraction, $largest)), $scalar(narrow(high, $fraction, $largest)));
                }
                let pair;
                unsafe { ptx!(concat!("cvt.rn.satfinite.", $name, "x2.f32 {}, {}, {};"), lateout(reg16) pair, in(reg32) high, in(reg32) low, options(pure, nomem)) };
                pair
            }

            /// The same, from halves.
            #[inline(always)]
            pub fn from_f16x2(halves: F16x2) -> Self {
                if arch::sm() < 89 {
                    return Self::from_f32(halves.low().to_f32(), halves.high().to_f32());
                }
                let pair;
                unsafe { ptx!(concat!("cvt.rn.satfinite.", $name, "x2.f16x2 {}, {};"), lateout(reg16) pair, in(reg32) halves, options(pure, nomem)) };
                pair
            }

            /// The same values as halves.
            #[inline(always)]
            pub fn to_f16x2(self) -> F16x2 {
                if arch::sm() < 89 {
                    return F16x2::new($widen(self.low().0), $widen(self.high().0));
                }
                let halves;
                unsafe { ptx!(concat!("cvt.rn.f16x2.", $name, "x2 {}, {};"), lateout(reg32) halves, in(reg16) self, options(pure, nomem)) };
                halves
            }
        }

        widened!($scalar, $pair);
    )*};
}

formats! {
    /// A float with 4 bits of exponent and 3 of fraction, up to 448 and with no infinity: `__nv_fp8_e4m3`.
    F8E4M3, F8E4M3x2, "e4m3", 3, 0x7e, widen_e4m3;
    /// A float with 5 bits of exponent and 2 of fraction, up to 57344: `__nv_fp8_e5m2`.
    F8E5M2, F8E5M2x2, "e5m2", 2, 0x7b, widen_e5m2;
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each value comes back as itself, and what lies between two goes to the nearer, or else the even one.
    fn rounds(largest: u8, from: fn(f32) -> u8, to: fn(u8) -> f32) {
        for code in 0..largest {
            let middle = (to(code) + to(code + 1)) / 2.0;
            let got = [
                to(code),
                middle.next_down(),
                middle,
                middle.next_up(),
                -to(code),
            ]
            .map(from);
            assert_eq!(got, [code, code, code + code % 2, code + 1, code | 0x80]);
        }
        assert_eq!(
            [f32::INFINITY, f32::MIN, f32::NAN].map(from),
            [largest, largest | 0x80, NAN]
        );
        assert!(to(NAN).is_nan());
    }

    #[test]
    fn conversions_round_to_nearest() {
        rounds(
            0x7e,
            |x| F8E4M3::from_f32(x).0,
            |bits| F8E4M3(bits).to_f32(),
        );
        rounds(
            0x7b,
            |x| F8E5M2::from_f32(x).0,
            |bits| F8E5M2(bits).to_f32(),
        );
        assert_eq!(
            (F8E4M3(1).to_f32(), F8E5M2(1).to_f32()),
            (1.0 / 512.0, 1.0 / 65536.0)
        );
    }
}
