//! Runs the kernel on the first GPU, and checks it against the CPU.

use cudarc::driver::{
    CudaContext, sys::CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT,
};
use heat::{plate, settle, settle_on_cpu};
use ptxlink_device::{Error, Grid};

const SIDE: usize = 128;
const TOLERANCE: f32 = 1e-3;

fn main() -> Result<(), Error> {
    let context = CudaContext::new(0)?;
    let stream = context.default_stream();
    let mut a = stream.clone_htod(&plate(SIDE))?;
    let mut b = a.try_clone()?;
    let (mut changes, mut sweeps) = (stream.alloc_zeros(3)?, stream.alloc_zeros(1)?);

    // One block on each multiprocessor always fits.
    let grid = Grid::new(
        context.attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)? as u32,
        128,
    );
    settle::launch(
        &stream,
        grid,
        &mut a,
        &mut b,
        SIDE,
        TOLERANCE,
        &mut changes,
        &mut sweeps,
    )?;

    let sweeps = stream.clone_dtoh(&sweeps)?[0];
    let settled = stream.clone_dtoh(if sweeps % 2 == 0 { &a } else { &b })?;
    let centre = settled[SIDE / 2 * (SIDE + 1)];
    println!("settled after {sweeps} sweeps; the centre is at {centre:.2} degrees");
    assert!(
        (sweeps, settled) == settle_on_cpu(SIDE, TOLERANCE),
        "the CPU disagrees"
    );
    println!("the CPU agrees on every cell");
    Ok(())
}
