//! Runs a kernel on the CPU, and checks it.
//!
//! A launch stays on the thread that calls [`run`], so launches in parallel tests share nothing but
//! spare stacks. Each GPU thread runs on a fiber until it returns or must wait, and `schedule`
//! then picks the next in a fixed order. `shadow` records who last used each place in memory, and
//! `order` knows which of those uses the running thread comes after.
//!
//! Users run this unoptimised, where every iterator and `Vec` index is a chain of calls. So what
//! runs for each access or each thread uses `while`, boxed slices and `#[inline(always)]`.

pub(crate) mod atomic;
pub(crate) mod barrier;
pub(crate) mod copy;
mod geometry;
pub(crate) mod groups;
mod launch;
pub(crate) mod maths;
mod memory;
mod missed;
pub(crate) mod mma;
mod order;
mod panics;
mod schedule;
mod shadow;
mod stacks;
pub(crate) mod warp;

pub(crate) use launch::{needs_gpu, position, trap};
pub(crate) use memory::{claim, dynamic_shared, expect_shared, shared, touch, touch_shared};
pub(crate) use order::Reach;
pub(crate) use schedule::run;
pub(crate) use shadow::Access;

/// A line of the user's source.
type Line = &'static core::panic::Location<'static>;

/// Each byte of a value that a GPU leaves unspecified. As a number of any type it is far from zero.
const GARBAGE: u8 = 0xfb;
