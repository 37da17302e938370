//! Checks the pass against the CPU, and times it: `cargo run --release [HEADS TOKENS [FILE]]`.
//!
//! The file gets q, k, v and the result, for compare.py.

use attention::{HEAD_SIZE, Sizes, attend};
use cudarc::driver::CudaContext;
use cudarc::driver::sys::CUevent_flags::CU_EVENT_DEFAULT as TIMED;
use ptxlink_device::Bf16;
use rand::{Rng, SeedableRng, rngs::SmallRng};
use rand_distr::StandardNormal;

const ROUNDS: usize = 9;
const LAUNCHES: u32 = 20;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let sizes = match &arguments[..] {
        [] => Sizes {
            heads: 64,
            tokens: 4096,
        },
        [heads, tokens] | [heads, tokens, _] => Sizes {
            heads: heads.parse()?,
            tokens: tokens.parse()?,
        },
        _ => return Err("usage: attention [HEADS TOKENS [FILE]]".into()),
    };
    let (tokens, rows) = (
        sizes.tokens as usize,
        sizes.heads as usize * sizes.tokens as usize,
    );
    let mut random = SmallRng::seed_from_u64(1)
        .sample_iter(StandardNormal)
        .map(Bf16::from_f32);
    let [q, k, v] = [(); 3].map(|()| random.by_ref().take(rows * HEAD_SIZE).collect::<Vec<_>>());

    let stream = CudaContext::new(0)?.default_stream();
    let inputs = [
        stream.clone_htod(&q)?,
        stream.clone_htod(&k)?,
        stream.clone_htod(&v)?,
    ];
    let mut out = stream.alloc_zeros(q.len())?;
    let mut times = [0.0; ROUNDS];
    for time in &mut times {
        attend(&stream, &inputs, &mut out, sizes)?;
        let start = stream.record_event(Some(TIMED))?;
        (0..LAUNCHES).try_for_each(|_| attend(&stream, &inputs, &mut out, sizes))?;
        *time = start.elapsed_ms(&stream.record_event(Some(TIMED))?)? / LAUNCHES as f32;
    }

    let out = stream.clone_dtoh(&out)?;
    // The CPU would take minutes over all the rows.
    for row in (0..rows).rev().step_by((rows / 300) | 1) {
        let (own, seen) = (
            row * HEAD_SIZE..(row + 1) * HEAD_SIZE,
            row / tokens * tokens * HEAD_SIZE..(row + 1) * HEAD_SIZE,
        );
        let want = on_cpu(&q[own.clone()], &k[seen.clone()], &v[seen]);
        let is_close =
            |(got, want): (&Bf16, &f32)| (got.to_f32() - want).abs() <= want.abs() / 64.0 + 0.01;
        if !out[own.clone()].iter().zip(&want).all(is_close) {
            return Err(format!(
                "token {} of head {} has {:?}, and the CPU has {want:?}",
                row % tokens,
                row / tokens,
                &out[own]
            )
            .into());
        }
    }
    if let Some(path) = arguments.get(2) {
        std::fs::write(
            path,
            [q, k, v, out]
                .concat()
                .iter()
                .flat_map(|x| x.to_bits().to_le_bytes())
                .collect::<Vec<_>>(),
        )?;
    }

    // There are two products, of which the mask leaves half.
    let milliseconds = *times.select_nth_unstable_by(ROUNDS / 2, f32::total_cmp).1;
    let speed = 2e-9 * (rows * tokens * HEAD_SIZE) as f32 / milliseconds;
    println!("{milliseconds:.4} ms, {speed:.0} TFLOP/s, and the CPU agrees");
    Ok(())
}

/// The result for one query.
fn on_cpu(query: &[Bf16], keys: &[Bf16], values: &[Bf16]) -> [f32; HEAD_SIZE] {
    let (mut sums, mut total) = ([0.0; HEAD_SIZE], 0.0);
    for (key, value) in keys.chunks(HEAD_SIZE).zip(values.chunks(HEAD_SIZE)) {
        let score: f32 = query
            .iter()
            .zip(key)
            .map(|(q, k)| q.to_f32() * k.to_f32())
            .sum();
        let weight = (score / (HEAD_SIZE as f32).sqrt()).exp();
        total += weight;
        sums.iter_mut()
            .zip(value)
            .for_each(|(sum, v)| *sum += weight * v.to_f32());
    }
    sums.map(|sum| sum / total)
}
