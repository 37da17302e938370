//! A path tracer of spheres, whose scene is a 392-byte argument.
#![cfg_attr(target_arch = "nvptx64", no_std)]

use ptxlink_device::prelude::*;

use core::ops::{Add, Mul, Sub};

#[repr(C)]
#[derive(Clone, Copy, Plain)]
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
#[derive(Clone, Copy, Plain)]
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
pub fn run(scene: Scene, image: Out<Vec3, Tiles>) {
    let Some(((x, y), output)) = image.element() else {
        return;
    };
    let (x, y) = (x as u32, y as u32);
    let pixel = y * scene.width + x;
    let mut random = Random(pixel.wrapping_mul(2_654_435_761) | 1);
    let mut sum = Vec3(0.0, 0.0, 0.0);
    for _ in 0..scene.samples {
        let u = (x as f32 + random.next()) / scene.width as f32 - 0.5;
        let v = (y as f32 + random.next()) / scene.height as f32 - 0.5;
        sum = sum + trace(&scene, Vec3(u, v, 1.0).unit(), &mut random);
    }
    *output = sum * (1.0 / scene.samples as f32);
}

#[test]
fn emulates() {
    use crate::*;
    // A ray that meets the mirror ball brings back its glow and half of the sky.
    let (sky, glow) = (Vec3(0.5, 0.75, 1.0), Vec3(2.0, 0.0, 0.0));
    let ball = |z| Sphere {
        centre: Vec3(0.0, 0.0, z),
        radius: 1.0,
        colour: Vec3(0.5, 0.5, 0.5),
        glow,
        roughness: 0.0,
    };
    let mut spheres = [ball(-1e4); 8];
    spheres[3] = ball(5.0);
    let scene = Scene {
        spheres,
        eye: Vec3(0.0, 0.0, 0.0),
        sky,
        width: 16,
        height: 16,
        samples: 4,
        bounces: 3,
    };
    let mut image = [Vec3(0.0, 0.0, 0.0); 256];
    run::emulate(Grid::covering_2d(16, 16), scene, (&mut image, 16)).unwrap();
    let (corner, centre) = (image[0], image[8 * 16 + 9]);
    assert_near(&[corner.0, corner.1, corner.2], &[0.5, 0.75, 1.0], 1e-6);
    assert_near(&[centre.0, centre.1, centre.2], &[2.25, 0.375, 0.5], 1e-6);
}
