//! Runs the kernel of `kernels`, and checks it against the CPU.

use example_driver::{Gpu, Result};
use std::process::ExitCode;

static KERNELS: &[u8] = include!(concat!(env!("OUT_DIR"), "/saxpy_kernels.rs"));

fn main() -> ExitCode {
    example_driver::with_gpu(run)
}

fn run(gpu: &Gpu) -> Result<()> {
    let (a, x): (f32, Vec<f32>) = (0.5, (0..100_000).map(|i| i as f32).collect());
    let saxpy = gpu.load(KERNELS, c"saxpy")?;
    // A slice is one parameter: its address, and then its length.
    let x_on_gpu = [gpu.upload(&x)?, x.len() as u64];
    let y = gpu.upload(&vec![1.0f32; x.len()])?;
    unsafe { gpu.run(&saxpy, 64, 256, &[&a, &x_on_gpu, &y]) }?;

    let want: Vec<f32> = x.iter().map(|x| a * x + 1.0).collect();
    if gpu.download::<f32>(y, x.len())? != want {
        return Err("the CPU disagrees".into());
    }
    println!("the CPU agrees on all {} elements", x.len());
    Ok(())
}
