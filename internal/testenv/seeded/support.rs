//! What every seeded program uses.
#![no_std]
#![feature(f16)]

use core::{fmt, fmt::Write, num::NonZero};
use harness::*;

/// A type that can be made from a number, and summed up in one.
pub trait Value: Copy {
    fn make(seed: u64) -> Self;
    fn digest(self) -> u64;
}

macro_rules! values {
    ($($type:ty),*: |$seed:ident| $make:expr, |$value:ident| $digest:expr) => {$(
        impl Value for $type {
            #[inline]
            fn make($seed: u64) -> Self { $make }
            #[inline]
            fn digest(self) -> u64 { let $value = self; $digest }
        }
    )*};
}

values!(i8, i16, i32, i64, isize, u8, u16, u32, u64, usize: |seed| seed as Self, |n| n as u64);
values!(i128, u128: |seed| (seed as Self) << (seed & 127) ^ seed as Self, |n| mix((n >> 64) as u64, 1) ^ n as u64);
values!(f16, f32, f64: |seed| seed as i16 as Self / 37.0, |x| x.canonical().to_bits() as u64);
values!(bool: |seed| seed & 4 == 0, |b| b as u64);
values!(char: |seed| char::from_u32(seed as u32 & 0x1ffff).unwrap_or('?'), |c| c as u64);
values!(NonZero<u16>: |seed| NonZero::new(seed as u16).unwrap_or(Self::MAX), |n| n.get() as u64);

impl<T: Value, const N: usize> Value for [T; N] {
    fn make(seed: u64) -> Self {
        let (mut all, mut i) = ([T::make(seed); N], 1);
        while i < N {
            all[i] = T::make(mix(seed, i as u64));
            i += 1;
        }
        all
    }

    fn digest(self) -> u64 {
        digest_all(&self)
    }
}

impl<A: Value, B: Value> Value for (A, B) {
    fn make(seed: u64) -> Self {
        (A::make(seed), B::make(mix(seed, 1)))
    }

    fn digest(self) -> u64 {
        mix(mix(1, self.0.digest()), self.1.digest())
    }
}

impl<T: Value> Value for Option<T> {
    fn make(seed: u64) -> Self {
        if seed % 3 == 0 { None } else { Some(T::make(seed)) }
    }

    fn digest(self) -> u64 {
        if let Some(value) = self { mix(1, value.digest()) } else { 2 }
    }
}

pub fn digest_all<T: Value>(mut values: &[T]) -> u64 {
    let mut digest = 1;
    while let [first, rest @ ..] = values {
        (digest, values) = (mix(digest, first.digest()), rest);
    }
    digest
}

/// Makes all NaNs one, since machines differ in the sign and payload that they give.
pub trait Canonical {
    fn canonical(self) -> Self;
}

macro_rules! canonical {
    ($($float:ty: $bits:ty),*) => {$(
        impl Canonical for $float {
            // On the bits, because an optimiser may take one NaN for another.
            #[inline]
            fn canonical(self) -> Self {
                let nan = self.to_bits() & <$bits>::MAX >> 1 > const { Self::INFINITY.to_bits() };
                Self::from_bits(if nan { <$bits>::MAX >> 1 } else { self.to_bits() })
            }
        }
    )*};
}

canonical!(f16: u16, f32: u32, f64: u64);

/// A digest of text of any length.
pub struct Written(pub u64);

impl Write for Written {
    #[inline]
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0 = text.bytes().fold(self.0, |digest, byte| mix(digest, byte as u64));
        Ok(())
    }
}

static mut PANICS: [u64; THREADS] = [0; THREADS];

/// Returns a digest of this thread's panics in earlier kernels.
#[inline]
pub fn panics() -> u64 {
    unsafe { PANICS[thread_index() % THREADS] }
}

#[inline]
pub fn count_panic() {
    unsafe { PANICS[thread_index() % THREADS] = panics().wrapping_add(1) }
}

#[inline]
pub fn keep_message(message: &dyn fmt::Display) {
    let mut written = Written(panics());
    let _ = write!(written, "{message}");
    unsafe { PANICS[thread_index() % THREADS] = written.0 }
}
