//! Runs each kernel's test, on the CPU.

mod atomic_add;
mod black_scholes;
mod convolution;
mod f16_polynomial;
mod filter;
mod grid_sync;
mod hash;
mod histogram;
mod layer_norm;
mod mandelbrot;
mod matmul;
mod mma;
mod naive_matmul;
mod nbody;
mod path_tracer;
mod ray_tracer;
mod reduction;
mod rms_norm;
mod saxpy;
mod scan;
mod sgemm;
mod softmax;
mod stencil;
mod struct_copy;
mod transpose;

fn words(len: usize) -> Vec<u32> {
    let next = |x: &u32| Some(x.wrapping_mul(1_664_525).wrapping_add(1_013_904_223));
    std::iter::successors(Some(7), next)
        .map(|x| x.rotate_right(16))
        .take(len)
        .collect()
}

/// Numbers from 0 to 1.
fn floats(len: usize) -> Vec<f32> {
    words(len)
        .iter()
        .map(|word| (word & 0xffff) as f32 / 65536.0)
        .collect()
}

fn matrix<T>(columns: usize, rows: usize, element: impl Fn(usize, usize) -> T) -> Vec<T> {
    (0..columns * rows)
        .map(|i| element(i % columns, i / columns))
        .collect()
}

/// Two square matrices, and their product.
fn product(n: usize) -> (Vec<f32>, Vec<f32>, Vec<f32>) {
    let mut a = floats(2 * n * n);
    let b = a.split_off(n * n);
    let c = matrix(n, n, |x, y| {
        (0..n).map(|k| a[y * n + k] * b[k * n + x]).sum()
    });
    (a, b, c)
}

#[track_caller]
fn assert_near(got: &[f32], want: &[f32], tolerance: f32) {
    assert_eq!(got.len(), want.len());
    for (i, (got, want)) in got.iter().zip(want).enumerate() {
        assert!(
            (got - want).abs() <= tolerance,
            "element {i} is {got}, want {want}"
        );
    }
}
