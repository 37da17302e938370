//! Small numbers packed in words: conversions that saturate, dot products of bytes, and moves of bytes.
//!
//! The first element is in a word's lowest bits. Each function is one or two instructions on a GPU that has
//! them, and gives the same result on any other, and on the host.
//!
//! ```
//! use ptxlink_device::packed;
//!
//! let bytes = packed::saturate_i8x4([1, -2, 300, -300]);
//! assert_eq!(bytes.to_le_bytes().map(|byte| byte as i8), [1, -2, 127, -128]);
//! assert_eq!(packed::dp4a_i8(bytes, 0x0101_0101, 10), 8);
//! assert_eq!(packed::permute(0x3322_1100, 0x7766_5544, 0x0167), 0x0011_6677);
//! ```

use crate::{Bf16, Bf16x2, F16, F16x2, Float, arch, ptx};

macro_rules! dot_products {
    ($($(#[$doc:meta])* $name:ident($a:ty, $b:ty) -> $sum:ty, $types:literal;)*) => {$(
        $(#[$doc])*
        #[inline(always)]
        pub fn $name(a: u32, b: u32, mut sum: $sum) -> $sum {
            if arch::sm() < 61 {
                let products = a.to_le_bytes().into_iter().zip(b.to_le_bytes()).map(|(a, b)| a as $a as $sum * b as $b as $sum);
                return products.fold(sum, <$sum>::wrapping_add);
            }
            unsafe { ptx!(concat!("dp4a.", $types, " {0}, {1}, {2}, {0};"), inlateout(reg32) sum, in(reg32) a, in(reg32) b, options(pure, nomem)) };
            sum
        }
    )*};
}

dot_products! {
    /// Adds the dot product of four `i8` and four `i8` to `sum`, and wraps: `__dp4a`.
    dp4a_i8(i8, i8) -> i32, "s32.s32";
    /// The same, for `u8`.
    dp4a_u8(u8, u8) -> u32, "u32.u32";
    /// The same, for `u8` in `a` and `i8` in `b`.
    dp4a_u8_i8(u8, i8) -> i32, "u32.s32";
}

/// Picks four of the eight bytes of `low` and `high`: `prmt`, or `__byte_perm` with one bit more.
///
/// Each of the selector's low four hexadecimal digits numbers a byte. With 8 added, it gives that byte's sign in all eight bits.
#[inline(always)]
pub fn permute(low: u32, high: u32, selector: u32) -> u32 {
    if arch::sm() == 0 {
        let bytes = (u64::from(high) << 32 | u64::from(low)).to_le_bytes();
        let pick = |digit: u32| {
            (bytes[digit as usize & 7] as i8 >> if digit & 8 == 0 { 0 } else { 7 }) as u8
        };
        return u32::from_le_bytes([0, 4, 8, 12].map(|shift| pick(selector >> shift)));
    }
    let word;
    unsafe {
        ptx!("prmt.b32 {}, {}, {}, {};", lateout(reg32) word, in(reg32) low, in(reg32) high, in(reg32) selector, options(pure, nomem))
    };
    word
}

macro_rules! integers {
    ($($byte:ty, $byte_name:literal, $four:ident, $round:ident, $short:ty, $short_name:literal, $two:ident;)*) => {$(
        #[doc = concat!("Packs four numbers, each limited to the range of `", stringify!($byte), "`: `cvt.pack.sat`.")]
        #[inline(always)]
        pub fn $four(numbers: [i32; 4]) -> u32 {
            if arch::sm() < 72 {
                return u32::from_le_bytes(numbers.map(|n| n.clamp(<$byte>::MIN.into(), <$byte>::MAX.into()) as u8));
            }
            let word;
            unsafe {
                ptx!(
                    concat!("cvt.pack.sat.", $byte_name, ".s32.b32 {0}, {4}, {3}, 0;"),
                    concat!("cvt.pack.sat.", $byte_name, ".s32.b32 {0}, {2}, {1}, {0};"),
                    out(reg32) word, in(reg32) numbers[0], in(reg32) numbers[1], in(reg32) numbers[2], in(reg32) numbers[3],
                    options(pure, nomem),
                )
            };
            word
        }

        #[doc = concat!("Packs two numbers, each limited to the range of `", stringify!($short), "`: `cvt.pack.sat`.")]
        #[inline(always)]
        pub fn $two([low, high]: [i32; 2]) -> u32 {
            if arch::sm() < 72 {
                let limit = |n: i32| u32::from(n.clamp(<$short>::MIN.into(), <$short>::MAX.into()) as u16);
                return limit(high) << 16 | limit(low);
            }
            let word;
            unsafe { ptx!(concat!("cvt.pack.sat.", $short_name, ".s32 {}, {}, {};"), lateout(reg32) word, in(reg32) high, in(reg32) low, options(pure, nomem)) };
            word
        }

        #[doc = concat!("The nearest `", stringify!($byte), "`, with ties to even, and 0 for NaN: `cvt.rni.sat`.")]
        #[inline(always)]
        pub fn $round(x: f32) -> $byte {
            if arch::sm() == 0 {
                return Float::round_ties_even(x) as $byte;
            }
            let byte;
            unsafe { ptx!(concat!("cvt.rni.sat.", $byte_name, ".f32 {}, {};"), lateout(reg32) byte, in(reg32) x, options(pure, nomem)) };
            byte
        }
    )*};
}

integers! {
    i8, "s8", saturate_i8x4, round_to_i8, i16, "s16", saturate_i16x2;
    u8, "u8", saturate_u8x4, round_to_u8, u16, "u16", saturate_u16x2;
}

macro_rules! halves {
    ($($scalar:ident, $pair:ident, $name:literal, $largest:literal;)*) => {$(
        impl $scalar {
            /// The nearest finite value, with ties to even. NaN stays NaN: `cvt.satfinite`.
            #[inline(always)]
            pub fn from_f32_saturating(x: f32) -> Self {
                $pair::from_f32_saturating(x, 0.0).low()
            }
        }

        impl $pair {
            /// The pair of the nearest finite values, with ties to even. NaN stays NaN: `cvt.satfinite`.
            #[inline(always)]
            pub fn from_f32_saturating(low: f32, high: f32) -> Self {
                if arch::sm() < 80 {
                    let largest = $scalar::from_bits($largest).to_f32();
                    let limit = |x: f32| if x.abs() > largest { largest.copysign(x) } else { x };
                    return Self::from_f32(limit(low), limit(high));
                }
                let pair;
                unsafe { ptx!(concat!("cvt.rn.satfinite.", $name, "x2.f32 {}, {}, {};"), lateout(reg32) pair, in(reg32) high, in(reg32) low, options(pure, nomem)) };
                pair
            }

            /// The pair of the nearest values, with zero for a negative one. NaN stays NaN: `cvt.relu`.
            #[inline(always)]
            pub fn from_f32_relu(low: f32, high: f32) -> Self {
                if arch::sm() < 80 {
                    let limit = |x: f32| if x <= 0.0 { 0.0 } else { x };
                    return Self::from_f32(limit(low), limit(high));
                }
                let pair;
                unsafe { ptx!(concat!("cvt.rn.relu.", $name, "x2.f32 {}, {}, {};"), lateout(reg32) pair, in(reg32) high, in(reg32) low, options(pure, nomem)) };
                pair
            }
        }
    )*};
}

halves! {
    F16, F16x2, "f16", 0x7bff;
    Bf16, Bf16x2, "bf16", 0x7f7f;
}
