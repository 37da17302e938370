//! Times `emulate`. Users run it unoptimised, so use `cargo bench --profile dev --bench emulate`.

use ptxlink_device::{cg::*, prelude::*};
use std::time::Instant;

#[kernel]
fn saxpy(a: f32, x: &[f32], y: Out<f32>) {
    for (i, y) in y.grid_stride() {
        *y += a * x[i];
    }
}

#[kernel(block = (16, 16))]
fn product(a: &[f32], b: &[f32], c: Out<f32, Tiles>) {
    shared! {
        static A: [[f32; 16]; 16];
        static B: [[f32; 16]; 16];
    }
    let (n, (column, row)) = (c.columns(), c.origin());
    let (x, y) = (thread_idx().x as usize, thread_idx().y as usize);
    let mut sum = 0.0;
    for tile in 0..n / 16 {
        A[y][x].store(a[row * n + tile * 16 + x]);
        B[y][x].store(b[(tile * 16 + y) * n + column]);
        sync_threads();
        for k in 0..16 {
            sum += A[y][k].load() * B[k][x].load();
        }
        sync_threads();
    }
    if let Some((_, c)) = c.element() {
        *c = sum;
    }
}

#[kernel]
fn sum(values: &[f32], total: &Atomic<f32>) {
    let mut x = values[global_index()];
    for delta in [16, 8, 4, 2, 1] {
        x += Warp::ALL.shuffle_down(x, delta);
    }
    if lane_id() == 0 {
        total.fetch_add(x);
    }
}

#[kernel]
fn lockstep(rounds: u32, count: &Atomic<u32>) {
    for _ in 0..rounds {
        count.fetch_add(1);
        this_grid().sync();
    }
}

/// Runs a case five times, unless the command line has a word that its name lacks.
fn time(name: &str, run: impl Fn()) {
    let mut words = std::env::args().skip(1);
    if words.any(|word| !word.starts_with('-') && !name.contains(&word)) {
        return;
    }
    let mut seconds = [(); 5].map(|()| {
        let start = Instant::now();
        run();
        start.elapsed().as_secs_f64()
    });
    seconds.sort_by(f64::total_cmp);
    println!(
        "{name}: median {:.3} s, from {:.3} to {:.3}",
        seconds[2], seconds[0], seconds[4]
    );
}

fn main() {
    let ones = vec![1.0; 1_000_000];
    time("saxpy, a thread for each of a million elements", || {
        let mut y = ones.clone();
        saxpy::emulate(Grid::covering(y.len()), 2.0, &ones, &mut y).unwrap();
        assert_eq!(y.last(), Some(&3.0));
    });
    time("tiled product of 128 by 128", || {
        let mut c = vec![0.0; 128 * 128];
        product::emulate(Grid::covering_2d(128, 128), &ones, &ones, (&mut c, 128)).unwrap();
        assert_eq!(c.last(), Some(&128.0));
    });
    time("sum of 65,536 by shuffles", || {
        let mut total = 0.0;
        sum::emulate(Grid::covering(65_536), &ones, &mut total).unwrap();
        assert_eq!(total, 65_536.0);
    });
    time("10 grid syncs of 16,384 threads", || {
        let mut count = 0;
        lockstep::emulate(Grid::new(64, 256), 10, &mut count).unwrap();
        assert_eq!(count, 163_840);
    });
}
