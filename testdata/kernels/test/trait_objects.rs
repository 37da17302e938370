//! Calls through vtables, with default methods, upcasting and Any.
#![no_std]

use core::{any::Any, cell::Cell};
use harness::*;

kernels!(run);

trait Shape: Any {
    fn area(&self) -> f64;
    fn corners(&self) -> (u8, u128) {
        (0, u128::MAX)
    }
}

struct Circle(f64);
struct Rectangle([f64; 2]);

impl Shape for Circle {
    fn area(&self) -> f64 {
        core::f64::consts::PI * self.0 * self.0
    }
}

impl Shape for Rectangle {
    fn area(&self) -> f64 {
        self.0[0] * self.0[1]
    }
    fn corners(&self) -> (u8, u128) {
        (4, self.0[0].to_bits() as u128)
    }
}

fn run(case: &Case, out: &mut Out) {
    let shapes: [&dyn Shape; 2] = [&Circle(case.z), &Rectangle([case.z, case.y])];
    let shape = core::hint::black_box(shapes)[case.thread as usize % 2];
    out.exact(shape.area());
    out.wide(shape.corners().1 ^ shape.corners().0 as u128);
    out.int(size_of_val(shape) as u64);
    out.int((shape as &dyn Any).is::<Circle>() as u64);

    let calls = Cell::new(case.seed);
    let closure: &dyn Fn(u8) = &|step| calls.set(mix(calls.get(), step as u64));
    (0..3).for_each(core::hint::black_box(closure));
    out.int(calls.get());
}
