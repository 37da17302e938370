//! Checks the product against cuBLAS's, and times the two by turns: `cargo run --release [MxNxK...]`.

use cudarc::cublas::{CudaBlas, result::gemm_ex, sys};
use cudarc::driver::sys::CUevent_flags::CU_EVENT_DEFAULT as TIMED;
use cudarc::driver::{CudaContext, CudaSlice, CudaStream, DevicePtr, DevicePtrMut};
use matmul::{Sizes, multiply};
use ptxlink_device::Bf16;
use rand::{Rng, SeedableRng, rngs::SmallRng};
use rand_distr::StandardNormal;
use std::sync::Arc;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const ROUNDS: usize = 9;
const LAUNCHES: u32 = 20;

fn main() -> Result<()> {
    let stream = CudaContext::new(0)?.default_stream();
    let blas = CudaBlas::new(stream.clone())?;
    println!("{}", stream.context().name()?);
    println!("| m | n | k | Rust, TFLOP/s | cuBLAS, TFLOP/s | Ratio |\n|--:|--:|--:|--:|--:|--:|");
    let mut shapes: Vec<String> = std::env::args().skip(1).collect();
    if shapes.is_empty() {
        shapes = vec!["4096x4096x4096".into(), "8192x8192x8192".into()];
    }
    for shape in shapes {
        let Ok(&[m, n, k]) = shape
            .split('x')
            .map(str::parse)
            .collect::<std::result::Result<Vec<u32>, _>>()
            .as_deref()
        else {
            return Err(format!("{shape} is no shape such as 4096x4096x1024").into());
        };
        let [ours, theirs] = compare(&stream, &blas, Sizes { m, n, k })?;
        let speed = |seconds: f64| 2e-12 * f64::from(m) * f64::from(n) * f64::from(k) / seconds;
        println!(
            "| {m} | {n} | {k} | {:.0} | {:.0} | {:.2} |",
            speed(ours),
            speed(theirs),
            theirs / ours
        );
    }
    Ok(())
}

/// Returns the median seconds that a product takes us, and cuBLAS, if the two agree.
fn compare(stream: &Arc<CudaStream>, blas: &CudaBlas, sizes: Sizes) -> Result<[f64; 2]> {
    let [m, n, k] = [sizes.m, sizes.n, sizes.k].map(|size| size as usize);
    // The tensor cores draw more power on random numbers than on zeros, and then run slower.
    let mut random = SmallRng::seed_from_u64(1)
        .sample_iter(StandardNormal)
        .map(Bf16::from_f32);
    let mut matrix = |len| stream.clone_htod(&random.by_ref().take(len).collect::<Vec<_>>());
    let (a, b) = (matrix(m * k)?, matrix(n * k)?);
    let (mut ours, mut theirs) = (stream.alloc_zeros(m * n)?, stream.alloc_zeros(m * n)?);

    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..ROUNDS {
        times[0].push(time(stream, || {
            Ok(multiply(stream, &a, &b, &mut ours, sizes)?)
        })?);
        times[1].push(time(stream, || {
            cublas(stream, blas, &a, &b, &mut theirs, sizes)
        })?);
    }

    // The two may add in different orders, and so round to neighbours.
    for (at, (got, want)) in stream
        .clone_dtoh(&ours)?
        .into_iter()
        .zip(stream.clone_dtoh(&theirs)?)
        .enumerate()
    {
        let is_close = (got.to_f32() - want.to_f32()).abs() <= want.to_f32().abs() / 128.0 + 0.01;
        if !is_close {
            return Err(format!(
                "with {sizes:?}, row {} has {got} in column {}, and cuBLAS has {want}",
                at / n,
                at % n
            )
            .into());
        }
    }
    Ok(times.map(|mut times| *times.select_nth_unstable_by(ROUNDS / 2, f64::total_cmp).1))
}

fn time(stream: &CudaStream, mut launch: impl FnMut() -> Result<()>) -> Result<f64> {
    launch()?;
    let start = stream.record_event(Some(TIMED))?;
    (0..LAUNCHES).try_for_each(|_| launch())?;
    let milliseconds = start.elapsed_ms(&stream.record_event(Some(TIMED))?)?;
    Ok(f64::from(milliseconds) / 1e3 / f64::from(LAUNCHES))
}

fn cublas(
    stream: &CudaStream,
    blas: &CudaBlas,
    a: &CudaSlice<Bf16>,
    b: &CudaSlice<Bf16>,
    c: &mut CudaSlice<Bf16>,
    sizes: Sizes,
) -> Result<()> {
    use sys::{
        cublasComputeType_t::*, cublasGemmAlgo_t::*, cublasOperation_t::*, cudaDataType_t::*,
    };
    let [m, n, k] = [sizes.m, sizes.n, sizes.k].map(|size| size as i32);
    let ((a, _a), (b, _b), (c, _c)) = (
        a.device_ptr(stream),
        b.device_ptr(stream),
        c.device_ptr_mut(stream),
    );
    let (one, zero) = (1f32, 0f32);
    // Its matrices go by columns, so it is asked for the transpose of `c`.
    #[rustfmt::skip]
    unsafe {
        gemm_ex(
            *blas.handle(), CUBLAS_OP_T, CUBLAS_OP_N, n, m, k,
            (&raw const one).cast(), b as _, CUDA_R_16BF, k, a as _, CUDA_R_16BF, k,
            (&raw const zero).cast(), c as _, CUDA_R_16BF, n,
            CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DFALT,
        )?
    };
    Ok(())
}
