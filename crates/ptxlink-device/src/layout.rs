//! Hashes of layouts, by which the host's compilation checks itself against the GPU's.

use crate::Plain;
use core::marker::PhantomData;

const fn add(hash: u64, number: u64) -> u64 {
    let product = (hash ^ number)
        .wrapping_add(1)
        .wrapping_mul(0x9e37_79b9_7f4a_7c15);
    product ^ (product >> 29)
}

/// A hash of numbers, in their order.
pub const fn mix(mut numbers: &[u64]) -> u64 {
    let mut hash = 0;
    while let [number, rest @ ..] = numbers {
        (hash, numbers) = (add(hash, *number), rest);
    }
    hash
}

/// A hash of a name. White space, which two macros may print differently, does not count.
pub const fn text(name: &str) -> u64 {
    let (mut hash, mut bytes) = (0, name.as_bytes());
    while let [byte, rest @ ..] = bytes {
        if !byte.is_ascii_whitespace() {
            hash = add(hash, *byte as u64);
        }
        bytes = rest;
    }
    hash
}

/// A hash of a type's size and alignment, and of more numbers.
pub const fn of<T>(more: &[u64]) -> u64 {
    mix(&[size_of::<T>() as u64, align_of::<T>() as u64, mix(more)])
}

/// Whether `hash` is number `at` of the decimals that the GPU's compilation listed, if it has run.
pub const fn agrees(listed: Option<&str>, mut at: usize, hash: u64) -> bool {
    let Some(listed) = listed else { return true };
    let (mut number, mut bytes) = (0u64, listed.as_bytes());
    while let [byte, rest @ ..] = bytes {
        match (*byte, at) {
            (b':', 0) => break,
            (b':', _) => at -= 1,
            (digit, 0) => {
                number = number
                    .wrapping_mul(10)
                    .wrapping_add(digit.wrapping_sub(b'0') as u64)
            }
            _ => {}
        }
        bytes = rest;
    }
    at == 0 && number == hash
}

/// Gives the layout of any type. Its own constant, for a plain type, hides that of [`Unvouched`].
pub struct Probe<T>(PhantomData<T>);

impl<T: Plain> Probe<T> {
    /// The hash of a plain type.
    pub const LAYOUT: u64 = T::LAYOUT;
}

/// What is known of a type that is not plain.
pub trait Unvouched {
    /// The hash of its size and alignment.
    const LAYOUT: u64;
}

impl<T> Unvouched for Probe<T> {
    const LAYOUT: u64 = of::<T>(&[]);
}

/// Has rustc's lint of C interfaces judge a type as a field, where an array is allowed.
#[repr(C)]
pub struct Field<T>(u8, T);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_a_hash_in_a_list() {
        let listed = Some("7:18446744073709551615:0");
        assert!(agrees(listed, 0, 7) && agrees(listed, 1, u64::MAX) && agrees(listed, 2, 0));
        assert!(!agrees(listed, 1, 7) && !agrees(listed, 3, 0) && !agrees(Some("-"), 0, 0));
        assert!(agrees(None, 0, 7));
    }

    #[test]
    fn tells_types_of_one_size_apart() {
        let hashes = [
            u32::LAYOUT,
            f32::LAYOUT,
            <[u16; 2]>::LAYOUT,
            <[crate::F16; 2]>::LAYOUT,
            <(u16, i16)>::LAYOUT,
            <(i16, u16)>::LAYOUT,
        ];
        for (at, hash) in hashes.iter().enumerate() {
            assert!(!hashes[..at].contains(hash), "{at}");
        }
    }
}
