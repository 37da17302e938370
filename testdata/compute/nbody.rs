//! The acceleration of each body by all of them.
#![cfg_attr(target_arch = "nvptx64", no_std)]

use ptxlink_device::prelude::*;

#[repr(C, align(16))]
#[derive(Clone, Copy, Plain)]
pub struct Body {
    position: [f32; 3],
    mass: f32,
}

#[kernel]
pub fn run(bodies: &[Body], output: Out<[f32; 3], PerThread>) {
    let Some((i, output)) = output.element() else {
        return;
    };
    let own = &bodies[i];
    let mut pull = [0.0; 3];
    for other in bodies {
        let offset: [f32; 3] =
            core::array::from_fn(|axis| other.position[axis] - own.position[axis]);
        let inverse = fast::rsqrt(offset.iter().fold(0.01, |sum, d| sum + d * d));
        let strength = other.mass * inverse * inverse * inverse;
        for (sum, d) in pull.iter_mut().zip(offset) {
            *sum += d * strength;
        }
    }
    *output = pull;
}

#[test]
fn emulates() {
    use crate::*;
    let body = |position, mass| Body { position, mass };
    let bodies = [body([0.0; 3], 2.0), body([3.0, 0.0, 4.0], 5.0)];
    let mut pulls = [[0.0; 3]; 2];
    run::emulate(Grid::covering(2), &bodies, &mut pulls).unwrap();
    let want = [15.0, 0.0, 20.0, -6.0, 0.0, -8.0].map(|x| x / 25.01f32.powf(1.5));
    assert_near(pulls.as_flattened(), &want, 1e-6);
}
