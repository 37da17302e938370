//! A path tracer of spheres, whose scene is a 392-byte argument.
#![no_std]

use ptxlink_device::prelude::*;

use core::ops::{Add, Mul, Sub};

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Vec3(f32, f32, f32);

impl Add for Vec3 {
    type Output = Self;
    fn add(self, o: Self) -> Self {
        Self(self.0 + o.0, self.1 + o.1, self.2 + o.2)
    }
}

impl Sub for Vec3 {
    type Output = Self;
    fn sub(self, o: Self) -> Self {
        Self(self.0 - o.0, self.1 - o.1, self.2 - o.2)
    }
}

impl Mul for Vec3 {
    type Output = Self;
    fn mul(self, o: Self) -> Self {
        Self(self.0 * o.0, self.1 * o.1, self.2 * o.2)
    }
}

impl Mul<f32> for Vec3 {
    type Output = Self;
    fn mul(self, s: f32) -> Self {
        Self(self.0 * s, self.1 * s, self.2 * s)
    }
}

impl Vec3 {
    fn dot(self, o: Self) -> f32 {
        self.0 * o.0 + self.1 * o.1 + self.2 * o.2
    }

    fn unit(self) -> Self {
        self * (1.0 / self.dot(self).sqrt())
    }
}

#[repr(C)]
struct Sphere {
    centre: Vec3,
    radius: f32,
    colour: Vec3,
    glow: Vec3,
    roughness: f32,
}

impl Sphere {
    fn hit(&self, origin: Vec3, direction: Vec3) -> Option<f32> {
        let offset = origin - self.centre;
        let along = offset.dot(direction);
        let discriminant = along * along - (offset.dot(offset) - self.radius * self.radius);
        if discriminant < 0.0 {
            return None;
        }
        let distance = -along - discriminant.sqrt();
        (distance > 1e-3).then_some(distance)
    }
}

#[repr(C)]
pub struct Scene {
    spheres: [Sphere; 8],
    eye: Vec3,
    sky: Vec3,
    width: u32,
    height: u32,
    samples: u32,
    bounces: u32,
}

const _: () = assert!(size_of::<Scene>() == 392);

struct Random(u32);

impl Random {
    fn next(&mut self) -> f32 {
        self.0 ^= self.0 << 13;
        self.0 ^= self.0 >> 17;
        self.0 ^= self.0 << 5;
        (self.0 >> 8) as f32 / 16_777_216.0 - 0.5
    }
}

fn trace(scene: &Scene, mut direction: Vec3, random: &mut Random) -> Vec3 {
    let (mut origin, mut light, mut filter) = (scene.eye, Vec3(0.0, 0.0, 0.0), Vec3(1.0, 1.0, 1.0));
    for _ in 0..scene.bounces {
        let (mut nearest, mut least) = (None, f32::INFINITY);
        for sphere in &scene.spheres {
            if let Some(distance) = sphere.hit(origin, direction)
                && distance < least
            {
                (nearest, least) = (Some(sphere), distance);
            }
        }
        let Some(sphere) = nearest else {
            return light + filter * scene.sky;
        };
        origin = origin + direction * least;
        light = light + filter * sphere.glow;
        filter = filter * sphere.colour;
        let normal = (origin - sphere.centre).unit();
        let mirrored = direction - normal * (2.0 * direction.dot(normal));
        let scatter = Vec3(random.next(), random.next(), random.next());
        direction = (mirrored + scatter * sphere.roughness).unit();
    }
    light
}

#[kernel]
pub unsafe fn run(scene: Scene, image: *mut Vec3) {
    let x = block_idx().x * block_dim().x + thread_idx().x;
    let y = block_idx().y * block_dim().y + thread_idx().y;
    if x >= scene.width || y >= scene.height {
        return;
    }
    let pixel = y * scene.width + x;
    let mut random = Random(pixel.wrapping_mul(2_654_435_761) | 1);
    let mut sum = Vec3(0.0, 0.0, 0.0);
    for _ in 0..scene.samples {
        let u = (x as f32 + random.next()) / scene.width as f32 - 0.5;
        let v = (y as f32 + random.next()) / scene.height as f32 - 0.5;
        sum = sum + trace(&scene, Vec3(u, v, 1.0).unit(), &mut random);
    }
    unsafe { *image.add(pixel as usize) = sum * (1.0 / scene.samples as f32) };
}
