//! Times `launch` beside cudarc's own, on one kernel.

use launches::saxpy;
use ptxlink_device::cudarc::driver::{
    CudaContext, DevicePtr, DeviceRepr, LaunchConfig, PushKernelArg,
};
use ptxlink_device::cudarc::nvrtc::Ptx;
use ptxlink_device::{Error, Grid};
use std::time::Instant;

static KERNELS: &[u8] = include!(concat!(env!("OUT_DIR"), "/launches.rs"));

/// Few enough that the driver's queue never fills, so the time is the host's.
const LAUNCHES: u32 = 500;
const ROUNDS: usize = 200;

#[repr(C)]
struct Slice(u64, usize);

unsafe impl DeviceRepr for Slice {}

fn main() -> Result<(), Error> {
    let context = CudaContext::new(0)?;
    let stream = context.default_stream();
    let function = context
        .load_module(Ptx::from_binary(KERNELS.to_vec()))?
        .load_function("saxpy")?;
    let (x, mut y) = (
        stream.alloc_zeros::<f32>(256)?,
        stream.alloc_zeros::<f32>(256)?,
    );
    let slices = [&x, &y].map(|buffer| Slice(buffer.device_ptr(&stream).0, buffer.len()));
    let config = LaunchConfig {
        grid_dim: (1, 1, 1),
        block_dim: (256, 1, 1),
        shared_mem_bytes: 0,
    };

    let mut times = [Vec::new(), Vec::new()];
    for round in 0..2 * ROUNDS {
        let start = Instant::now();
        for _ in 0..LAUNCHES {
            if round % 2 == 0 {
                unsafe {
                    stream
                        .launch_builder(&function)
                        .arg(&0.5f32)
                        .arg(&slices[0])
                        .arg(&slices[1])
                        .launch(config)
                }?;
            } else {
                saxpy::launch(&stream, Grid::covering(256), 0.5, &x, &mut y)?;
            }
        }
        times[round % 2].push(start.elapsed() / LAUNCHES);
        stream.synchronize()?;
    }
    let [bare, typed] = times.map(|mut times| *times.select_nth_unstable(ROUNDS / 2).1);
    println!(
        "cudarc {bare:?}, launch {typed:?}: {:.2} times",
        typed.div_duration_f64(bare)
    );
    Ok(())
}
