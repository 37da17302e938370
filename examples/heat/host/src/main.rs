//! Runs the kernel of ../kernel, and checks it against the CPU.
//!
//! usage: heat-host heat.ptx
mod driver;

use driver::{Gpu, Result};
use std::process::ExitCode;

const SIDE: usize = 128;
const TOLERANCE: f32 = 1e-3;

/// The exit status when there is no GPU to run on.
const NO_GPU: u8 = 77;

fn main() -> ExitCode {
    let gpu = match Gpu::open() {
        Ok(gpu) => gpu,
        Err(why) => {
            eprintln!("heat-host: cannot run here: {why}");
            return ExitCode::from(NO_GPU);
        }
    };
    if let Err(why) = run(&gpu) {
        eprintln!("heat-host: {why}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

fn run(gpu: &Gpu) -> Result<()> {
    let path = std::env::args_os().nth(1).ok_or("usage: heat-host heat.ptx")?;
    let ptx = std::fs::read(&path).map_err(|why| format!("{path:?}: {why}"))?;

    let mut plate = vec![0.0; SIDE * SIDE];
    plate[..SIDE].fill(100.0); // one hot edge

    let (sweeps, settled) = settle_on_gpu(gpu, ptx, &plate)?;
    println!("settled after {sweeps} sweeps; the centre is at {:.2} degrees", settled[SIDE / 2 * (SIDE + 1)]);
    if (sweeps, settled) != settle_on_cpu(plate) {
        return Err("the CPU disagrees".into());
    }
    println!("the CPU agrees on every cell");
    Ok(())
}

fn settle_on_gpu(gpu: &Gpu, ptx: Vec<u8>, plate: &[f32]) -> Result<(u32, Vec<f32>)> {
    let kernel = gpu.load(ptx, c"settle")?;
    let plates = [gpu.upload(plate)?, gpu.upload(plate)?];
    let progress = gpu.upload(&[0u32; 4])?;
    // One block on each multiprocessor always fits.
    let args = [plates[0], plates[1], SIDE as u64, TOLERANCE.to_bits().into(), progress];
    gpu.run_cooperatively(kernel, gpu.multiprocessors as u32, 128, &args)?;
    let sweeps = gpu.download::<u32>(progress, 1)?[0];
    Ok((sweeps, gpu.download(plates[sweeps as usize % 2], plate.len())?))
}

fn settle_on_cpu(mut from: Vec<f32>) -> (u32, Vec<f32>) {
    let (mut to, mut sweeps) = (from.clone(), 0);
    loop {
        let mut change = 0.0f32;
        for row in 1..SIDE - 1 {
            for cell in row * SIDE + 1..(row + 1) * SIDE - 1 {
                to[cell] = (from[cell - 1] + from[cell + 1] + from[cell - SIDE] + from[cell + SIDE]) * 0.25;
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
