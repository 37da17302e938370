#![cfg_attr(target_arch = "nvptx64", no_std)]
use ptxlink_device::prelude::*;

#[derive(Clone, Copy, Plain)]
#[repr(C)]
pub struct Body {
    pub position: [f32; 2],
    pub velocity: [f32; 2],
}

unsafe extern "C" {
    /// In main.cu.
    safe fn pull(distance_squared: f32) -> f32;
}

/// C++ launches this.
#[kernel]
pub fn advance(bodies: Out<Body>, dt: f32, steps: u32) {
    for (_, body) in bodies.grid_stride() {
        for _ in 0..steps {
            let [x, y] = body.position;
            let pull = pull(x * x + y * y);
            for axis in 0..2 {
                body.velocity[axis] -= body.position[axis] * pull * dt;
                body.position[axis] += body.velocity[axis] * dt;
            }
        }
    }
}

/// A kernel in C++ calls this.
#[unsafe(no_mangle)]
pub extern "C" fn angular_momentum(body: &Body) -> f32 {
    body.position[0] * body.velocity[1] - body.position[1] * body.velocity[0]
}
