//! Lets one source file run on the GPU and on the CPU, so that the two can be compared.
//!
//! A kernel is a `fn(&Case, &mut Out)`. Each thread gets one case, and writes its results.
//! `kernels!(a, b)` makes the entry points, which run in that order on the same module.
#![no_std]
#![feature(allow_internal_unstable)]
#![cfg_attr(target_os = "cuda", feature(stdarch_nvptx, asm_experimental_arch))]
#![allow(internal_features)]

#[cfg(not(target_os = "cuda"))]
extern crate std;

#[cfg(not(target_os = "cuda"))]
#[path = "cpu.rs"]
mod platform;
#[cfg(target_os = "cuda")]
#[path = "gpu.rs"]
mod platform;

pub use platform::*;

/// Threads in a block.
pub const BLOCK: usize = 64;
/// Threads in the grid.
pub const THREADS: usize = 16 * BLOCK;

/// One thread's input. Over the grid, each of (a, b), (x, y) and (p, q) takes every pair of
/// edge values, and then random ones.
#[repr(C)]
pub struct Case {
    pub a: u128,
    pub b: u128,
    pub x: f64,
    pub y: f64,
    pub z: f64,
    pub seed: u64,
    pub p: f32,
    pub q: f32,
    pub r: f32,
    pub thread: u32,
}

/// How a result is to be compared.
#[derive(Clone, Copy, Debug)]
pub enum Kind {
    Int,
    F32,
    F64,
}

/// A float that a kernel can write. Any NaN equals any other.
pub trait Float: Copy {
    const KIND: Kind;
    fn bits(self) -> u64;
}

impl Float for f32 {
    const KIND: Kind = Kind::F32;
    #[inline]
    fn bits(self) -> u64 {
        self.to_bits() as u64
    }
}

impl Float for f64 {
    const KIND: Kind = Kind::F64;
    #[inline]
    fn bits(self) -> u64 {
        self.to_bits()
    }
}

// On the CPU, track_caller gives each result the line that wrote it.
impl Out {
    #[inline]
    #[cfg_attr(not(target_os = "cuda"), track_caller)]
    pub fn int(&mut self, value: u64) {
        self.push(value, Kind::Int, 0)
    }

    #[inline]
    #[cfg_attr(not(target_os = "cuda"), track_caller)]
    pub fn wide(&mut self, value: u128) {
        self.int(value as u64);
        self.int((value >> 64) as u64)
    }

    /// Writes a float that must match to the last bit.
    #[inline]
    #[cfg_attr(not(target_os = "cuda"), track_caller)]
    pub fn exact<F: Float>(&mut self, value: F) {
        self.near(value, 0)
    }

    /// Writes a float that may be off by so many units in the last place.
    #[inline]
    #[cfg_attr(not(target_os = "cuda"), track_caller)]
    pub fn near<F: Float>(&mut self, value: F, ulps: u32) {
        self.push(value.bits(), F::KIND, ulps)
    }

    /// Writes a digest of the bytes.
    #[inline]
    #[cfg_attr(not(target_os = "cuda"), track_caller)]
    pub fn bytes(&mut self, bytes: &[u8]) {
        self.int(bytes.iter().fold(1, |digest, &byte| mix(digest, byte as u64)))
    }
}

/// Adds a value to a digest that depends on order.
#[inline]
pub fn mix(digest: u64, value: u64) -> u64 {
    (digest ^ value).wrapping_mul(0x100_0000_01b3).rotate_left(17)
}

/// Steps a xorshift generator, whose state must not be zero.
#[inline]
pub fn next(state: &mut u64) -> u64 {
    *state ^= *state << 13;
    *state ^= *state >> 7;
    *state ^= *state << 17;
    *state
}

/// A buffer for `write!`.
#[derive(Clone, Copy)]
pub struct Text {
    buffer: [u8; 120],
    len: usize,
}

impl Text {
    pub const EMPTY: Text = Text { buffer: [0; 120], len: 0 };

    #[inline]
    pub fn as_bytes(&self) -> &[u8] {
        &self.buffer[..self.len]
    }
}

impl core::fmt::Write for Text {
    #[inline]
    fn write_str(&mut self, s: &str) -> core::fmt::Result {
        let room = self.buffer.get_mut(self.len..self.len + s.len()).ok_or(core::fmt::Error)?;
        room.copy_from_slice(s.as_bytes());
        self.len += s.len();
        Ok(())
    }
}
