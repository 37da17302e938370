//! A kernel or a function for each kind of parameter. main.cu calls them.
#![no_std]
#![allow(improper_ctypes_definitions, clippy::missing_safety_doc)]
use core::num::Wrapping;
use core::ptr::NonNull;
use core::sync::atomic::{AtomicU32, Ordering};
use ptxlink_device::cg::this_grid;
use ptxlink_device::prelude::*;
use ptxlink_device::tensor::{RowMajor, TensorMap};

#[derive(Clone, Copy, Plain)]
#[repr(C)]
pub struct Body {
    pub kind: Kind,
    pub position: [f32; 3],
    pub mass: f64,
    pub class: bool,
}

#[derive(Clone, Copy, Plain)]
#[repr(i8)]
pub enum Kind {
    Dust = -3,
    Star = 7,
}

#[derive(Clone, Copy, Plain)]
#[repr(u8)]
pub enum Shape {
    Point,
    Circle(f32),
    Box { width: u16, height: f64 },
}

#[derive(Clone, Copy, Plain)]
#[repr(C, u32)]
pub enum Step {
    Add(u8),
    Scale(f64),
}

#[derive(Clone, Copy, Plain)]
#[repr(C)]
pub struct Pair<T>(pub T, pub T);

#[derive(Clone, Copy, Plain)]
#[repr(C, packed)]
pub struct Packed {
    pub tag: u8,
    pub value: u32,
}

#[derive(Clone, Copy, Plain)]
#[repr(C, align(64))]
pub struct Wide {
    pub values: [[u16; 2]; 3],
}

#[derive(Clone, Copy, Plain)]
#[repr(transparent)]
pub struct Metres(pub f32);

#[repr(C)]
pub struct Node {
    pub next: Option<NonNull<Node>>,
    pub value: Wrapping<u32>,
}

#[repr(C)]
pub union Bits {
    pub float: f32,
    pub bytes: [u8; 4],
}

pub mod other {
    #[derive(Clone, Copy, ptxlink_device::Plain)]
    #[repr(C)]
    pub struct Metres {
        pub whole: u64,
    }
}

constant! { static WEIGHTS: [f32; 3] = [1.0, 1.0, 1.0]; }

unsafe extern "C" {
    safe fn twice(x: f32) -> f32;
    safe fn meet_in_cpp();
}

#[unsafe(no_mangle)]
pub extern "C" fn heavier(a: Body, by: Metres, _: ()) -> Body {
    Body {
        mass: a.mass + f64::from(by.0),
        ..a
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn total(values: &[f32], first: i8) -> f32 {
    values.iter().sum::<f32>() + f32::from(first)
}

/// C++ would pass this by address, so the header must leave it out.
#[unsafe(no_mangle)]
pub extern "C" fn same_halves(halves: F16x2) -> F16x2 {
    halves
}

#[kernel]
pub fn saxpy(a: f32, x: &[f32], y: Out<f32>) {
    for (i, y) in y.grid_stride() {
        *y += a * twice(x[i]) * WEIGHTS[i % 3];
    }
}

#[kernel]
pub fn weigh(one: Body, bodies: &[Body], out: Out<f64, PerThread>) {
    if let Some((i, out)) = out.element() {
        let body = bodies[i];
        *out = one.mass * body.mass
            + f64::from(body.position[2])
            + f64::from(body.kind as i8)
            + f64::from(u8::from(one.class));
    }
}

#[kernel]
pub fn area(shapes: &[Shape], step: Step, out: Out<f64>) {
    for (i, out) in out.grid_stride() {
        let area = match shapes[i] {
            Shape::Point => 0.0,
            Shape::Circle(radius) => f64::from(3.0 * radius * radius),
            Shape::Box { width, height } => f64::from(width) * height,
        };
        *out = match step {
            Step::Add(n) => area + f64::from(n),
            Step::Scale(by) => area * by,
        };
    }
}

#[kernel]
#[allow(clippy::too_many_arguments)]
pub fn values(
    pair: Pair<f32>,
    tuple: (u8, u32, u16),
    _nothing: (),
    packed: Packed,
    wide: Wide,
    array: [i16; 3],
    metres: Metres,
    far: other::Metres,
    vector: F32x4,
    halves: F16x2,
    big: u128,
    letter: char,
    table: &[u32; 2],
    out: Out<f64>,
) {
    let all = [
        f64::from(pair.1),
        f64::from(tuple.0) + 10.0 * f64::from(tuple.1) + 100.0 * f64::from(tuple.2),
        f64::from(packed.value),
        f64::from(wide.values[2][1]),
        f64::from(array[2]),
        f64::from(metres.0),
        far.whole as f64,
        f64::from(vector.w),
        f64::from(halves.to_bits() >> 16),
        (big >> 64) as u64 as f64,
        f64::from(letter as u32),
        f64::from(table[1]),
    ];
    for (i, out) in out.grid_stride() {
        *out = all[i];
    }
}

#[kernel(for T in [f32, F16], N in [32, 64], block = N)]
pub fn reverse<T: Plain, const N: usize>(input: &[T], output: Out<T, PerThread>) {
    if let Some((i, out)) = output.element() {
        *out = input[i / N * N + N - 1 - i % N];
    }
}

#[kernel]
pub fn number(matrix: Out<u32, Tiles<2, 1>>, rows: Out<u32, Rows>, blocks: Out<u32, PerBlock>) {
    let (left, top) = matrix.origin();
    matrix.for_each(|x, y, cell| *cell = (10 * (top + y) + left + x) as u32);
    let _ = (rows, blocks);
}

#[kernel]
pub fn count(counts: &[AtomicU32], sum: &Atomic<f32>) {
    counts[global_index() % counts.len()].fetch_add(1, Ordering::Relaxed);
    sum.fetch_add(0.5);
}

#[kernel]
pub fn everyone(arrived: &AtomicU32, seen: Out<u32>) {
    arrived.fetch_add(1, Ordering::Relaxed);
    this_grid().sync();
    for (_, seen) in seen.grid_stride() {
        *seen = arrived.load(Ordering::Relaxed);
    }
}

#[kernel]
pub fn everyone_through_cpp(arrived: &AtomicU32, seen: Out<u32>) {
    arrived.fetch_add(1, Ordering::Relaxed);
    meet_in_cpp();
    for (_, seen) in seen.grid_stride() {
        *seen = arrived.load(Ordering::Relaxed);
    }
}

#[inline(never)]
fn descend(depth: u32) -> u32 {
    let frame = core::hint::black_box([depth; 32]);
    if depth == 0 {
        0
    } else {
        descend(depth - 1) + core::hint::black_box(&frame)[31]
    }
}

#[kernel]
pub fn shallow(depth: u32, out: Out<u32>) {
    out.grid_stride().for_each(|(_, out)| *out = descend(depth));
}

#[kernel(recursion_depth = 200)]
pub fn deep(depth: u32, out: Out<u32>) {
    out.grid_stride().for_each(|(_, out)| *out = descend(depth));
}

#[kernel]
pub unsafe fn walk(mut node: Option<&Node>, bits: *const Bits, out: *mut u32) {
    while let Some(here) = node {
        unsafe { *out += here.value.0 };
        node = here.next.map(|next| unsafe { next.as_ref() });
    }
    unsafe { *out += u32::from((*bits).bytes[0]) };
}

/// The C library has a function of this name.
#[kernel]
pub fn read(_map: &TensorMap<RowMajor<f32, 8, 8>>) {}

#[unsafe(no_mangle)]
#[unsafe(link_section = ".kernel")]
pub unsafe extern "C" fn double_it(p: *mut f32, pair: Pair<f32>) {
    unsafe { *p = twice(*p) + pair.1 }
}
