//! Runs the kernel of `kernels`, and checks it against the CPU.

use example_driver::{Gpu, Result};
use std::{any::Any, process::ExitCode};

const SIDE: usize = 128;
const TOLERANCE: f32 = 1e-3;

static KERNELS: &[u8] = include!(concat!(env!("OUT_DIR"), "/heat_kernels.rs"));

fn main() -> ExitCode {
    example_driver::with_gpu(run)
}

fn run(gpu: &Gpu) -> Result<()> {
    let mut plate = vec![0.0; SIDE * SIDE];
    plate[..SIDE].fill(100.0); // one hot edge

    let (sweeps, settled) = settle_on_gpu(gpu, &plate)?;
    println!(
        "settled after {sweeps} sweeps; the centre is at {:.2} degrees",
        settled[SIDE / 2 * (SIDE + 1)]
    );
    if (sweeps, settled) != settle_on_cpu(plate) {
        return Err("the CPU disagrees".into());
    }
    println!("the CPU agrees on every cell");
    Ok(())
}

fn settle_on_gpu(gpu: &Gpu, plate: &[f32]) -> Result<(u32, Vec<f32>)> {
    let kernel = gpu.load(KERNELS, c"settle")?;
    let plates = [gpu.upload(plate)?, gpu.upload(plate)?];
    let progress = gpu.upload(&[0u32; 4])?;
    let args: [&dyn Any; _] = [&plates[0], &plates[1], &SIDE, &TOLERANCE, &progress];
    // One block on each multiprocessor always fits.
    unsafe { gpu.run_cooperatively(&kernel, gpu.multiprocessors as u32, 128, &args) }?;
    let sweeps = gpu.download::<u32>(progress, 1)?[0];
    Ok((
        sweeps,
        gpu.download(plates[sweeps as usize % 2], plate.len())?,
    ))
}

fn settle_on_cpu(mut from: Vec<f32>) -> (u32, Vec<f32>) {
    let (mut to, mut sweeps) = (from.clone(), 0);
    loop {
        let mut change = 0.0f32;
        for row in 1..SIDE - 1 {
            for cell in row * SIDE + 1..(row + 1) * SIDE - 1 {
                to[cell] =
                    (from[cell - 1] + from[cell + 1] + from[cell - SIDE] + from[cell + SIDE])
                        * 0.25;
                change = change.max((to[cell] - from[cell]).abs());
            }
        }
        sweeps += 1;
        if change <= TOLERANCE {
            return (sweeps, to);
        }
        (from, to) = (to, from);
    }
}
