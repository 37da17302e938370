//! The path tracer as a textbook has it: rays, hits and materials are structs, which iterators pass by value.
#![cfg_attr(target_arch = "nvptx64", no_std)]

use ptxlink_device::prelude::*;

use core::ops::{Add, Mul, Sub};

#[repr(C)]
#[derive(Clone, Copy, Plain)]
pub struct Vec3([f32; 3]);

macro_rules! operator {
    ($trait:ident, $method:ident) => {
        impl $trait for Vec3 {
            type Output = Self;
            fn $method(self, other: Self) -> Self {
                Self(core::array::from_fn(|i| self.0[i].$method(other.0[i])))
            }
        }
    };
}

operator!(Add, add);
operator!(Sub, sub);
operator!(Mul, mul);

impl Vec3 {
    fn scaled(self, factor: f32) -> Self {
        Self(self.0.map(|x| x * factor))
    }

    fn dot(self, other: Self) -> f32 {
        (self * other).0.iter().sum()
    }

    fn unit(self) -> Self {
        self.scaled(1.0 / self.dot(self).sqrt())
    }
}

#[derive(Clone, Copy)]
struct Ray {
    origin: Vec3,
    direction: Vec3,
}

#[repr(C)]
#[derive(Clone, Copy, Plain)]
struct Material {
    colour: Vec3,
    glow: Vec3,
    roughness: f32,
}

#[repr(C)]
#[derive(Clone, Copy, Plain)]
struct Sphere {
    centre: Vec3,
    radius: f32,
    material: Material,
}

struct Hit {
    distance: f32,
    point: Vec3,
    normal: Vec3,
    material: Material,
}

impl Sphere {
    fn hit(&self, ray: Ray, limit: f32) -> Option<Hit> {
        let offset = ray.origin - self.centre;
        let along = offset.dot(ray.direction);
        let discriminant = along * along - (offset.dot(offset) - self.radius * self.radius);
        if discriminant < 0.0 {
            return None;
        }
        let distance = -along - discriminant.sqrt();
        (1e-3..limit).contains(&distance).then(|| {
            let point = ray.origin + ray.direction.scaled(distance);
            Hit {
                distance,
                point,
                normal: (point - self.centre).scaled(1.0 / self.radius),
                material: self.material,
            }
        })
    }
}

#[repr(C)]
#[derive(Clone, Copy, Plain)]
pub struct Scene {
    spheres: [Sphere; 8],
    eye: Vec3,
    sky: Vec3,
    width: u32,
    height: u32,
    samples: u32,
    bounces: u32,
}

struct Random(u32);

impl Random {
    fn next(&mut self) -> f32 {
        self.0 ^= self.0 << 13;
        self.0 ^= self.0 >> 17;
        self.0 ^= self.0 << 5;
        (self.0 >> 8) as f32 / 16_777_216.0 - 0.5
    }
}

impl Scene {
    fn hit(&self, ray: Ray) -> Option<Hit> {
        self.spheres.iter().fold(None, |nearest, sphere| {
            let limit = nearest.as_ref().map_or(f32::INFINITY, |hit| hit.distance);
            sphere.hit(ray, limit).or(nearest)
        })
    }

    fn trace(&self, mut ray: Ray, random: &mut Random) -> Vec3 {
        let (mut light, mut filter) = (Vec3([0.0; 3]), Vec3([1.0; 3]));
        for _ in 0..self.bounces {
            let Some(hit) = self.hit(ray) else {
                return light + filter * self.sky;
            };
            light = light + filter * hit.material.glow;
            filter = filter * hit.material.colour;
            let mirrored = ray.direction - hit.normal.scaled(2.0 * ray.direction.dot(hit.normal));
            let scatter = Vec3(core::array::from_fn(|_| random.next()));
            ray = Ray {
                origin: hit.point,
                direction: (mirrored + scatter.scaled(hit.material.roughness)).unit(),
            };
        }
        light
    }
}

#[kernel]
pub fn run(scene: Scene, image: Out<Vec3, Tiles>) {
    let Some(((x, y), output)) = image.element() else {
        return;
    };
    let (x, y) = (x as u32, y as u32);
    let pixel = y * scene.width + x;
    let mut random = Random(pixel.wrapping_mul(2_654_435_761) | 1);
    let sum = (0..scene.samples).fold(Vec3([0.0; 3]), |sum, _| {
        let u = (x as f32 + random.next()) / scene.width as f32 - 0.5;
        let v = (y as f32 + random.next()) / scene.height as f32 - 0.5;
        let ray = Ray {
            origin: scene.eye,
            direction: Vec3([u, v, 1.0]).unit(),
        };
        sum + scene.trace(ray, &mut random)
    });
    *output = sum.scaled(1.0 / scene.samples as f32);
}

#[test]
fn emulates() {
    use crate::*;
    // A ray that meets the mirror ball brings back its glow and half of the sky.
    let material = Material {
        colour: Vec3([0.5; 3]),
        glow: Vec3([2.0, 0.0, 0.0]),
        roughness: 0.0,
    };
    let ball = |z| Sphere {
        centre: Vec3([0.0, 0.0, z]),
        radius: 1.0,
        material,
    };
    let mut spheres = [ball(-1e4); 8];
    spheres[3] = ball(5.0);
    let scene = Scene {
        spheres,
        eye: Vec3([0.0; 3]),
        sky: Vec3([0.5, 0.75, 1.0]),
        width: 16,
        height: 16,
        samples: 4,
        bounces: 3,
    };
    let mut image = [Vec3([0.0; 3]); 256];
    run::emulate(Grid::covering_2d(16, 16), scene, (&mut image, 16)).unwrap();
    assert_near(&image[0].0, &[0.5, 0.75, 1.0], 1e-6);
    assert_near(&image[8 * 16 + 9].0, &[2.25, 0.375, 0.5], 1e-6);
}
