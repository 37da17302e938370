//! The C maths names that compiler_builtins has, so that they link with no CUDA toolkit too.
#![no_std]

use harness::*;

kernels!(run);

macro_rules! unary {
    ($case:ident, $out:ident, $ulps:literal: $($double:ident $single:ident),*) => {$(
        unsafe extern "C" {
            safe fn $double(x: f64) -> f64;
            safe fn $single(x: f32) -> f32;
        }
        $out.near($double($case.x), $ulps);
        $out.near($single($case.p), $ulps);
    )*};
}

macro_rules! binary {
    ($case:ident, $out:ident, $ulps:literal: $($double:ident $single:ident),*) => {$(
        unsafe extern "C" {
            safe fn $double(x: f64, y: f64) -> f64;
            safe fn $single(x: f32, y: f32) -> f32;
        }
        $out.near($double($case.x, $case.y), $ulps);
        $out.near($single($case.p, $case.q), $ulps);
    )*};
}

unsafe extern "C" {
    safe fn ldexp(x: f64, n: i32) -> f64;
    safe fn ldexpf(x: f32, n: i32) -> f32;
    safe fn tgamma(x: f64) -> f64;
}

fn run(case: &Case, out: &mut Out) {
    unary!(case, out, 0: sqrt sqrtf, floor floorf, ceil ceilf, trunc truncf, round roundf, rint rintf);
    unary!(case, out, 6: sin sinf, cos cosf, tan tanf, asin asinf, acos acosf, atan atanf);
    unary!(case, out, 6: sinh sinhf, cosh coshf, tanh tanhf, cbrt cbrtf, erf erff);
    unary!(case, out, 4: exp expf, exp2 exp2f, expm1 expm1f, log logf, log2 log2f, log10 log10f, log1p log1pf);
    unary!(case, out, 12: erfc erfcf);
    binary!(case, out, 0: fmod fmodf, fdim fdimf);
    binary!(case, out, 6: pow powf, atan2 atan2f, hypot hypotf);
    out.exact(ldexp(case.z, case.thread as i32 - 512));
    out.exact(ldexpf(case.r, case.thread as i32 % 128 - 64));
    out.near(tgamma(case.z.abs() / 8.0), 24);
}
