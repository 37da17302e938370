//! Runs the kernel on the first GPU, and checks it against the CPU.

use cudarc::driver::CudaContext;
use ptxlink_device::{Error, Grid};
use saxpy::saxpy;

fn main() -> Result<(), Error> {
    let numbers: Vec<f32> = (0..100_000).map(|i| i as f32).collect();
    let stream = CudaContext::new(0)?.default_stream();
    let x = stream.clone_htod(&numbers)?;
    let mut y = stream.clone_htod(&vec![1.0; x.len()])?;

    saxpy::launch(&stream, Grid::covering(x.len()), 0.5, &x, &mut y)?;

    let want: Vec<f32> = numbers.iter().map(|x| 0.5 * x + 1.0).collect();
    assert!(stream.clone_dtoh(&y)? == want, "the CPU disagrees");
    println!("the CPU agrees on all {} elements", y.len());
    Ok(())
}
