//! Matrix products on tensor cores, from sm_80.
//!
//! A warp computes `a × b + c`, where `a` is m×k, `b` is k×n and `c` is m×n. Each lane holds a
//! fragment of each matrix, laid out as NVIDIA's PTX manual gives for `mma.sync` with `.row.col`.
//! The fragments of `a` and `b` are raw words, in which narrow elements are packed.
//!
//! rustc may copy a call into both sides of a branch, which these instructions do not allow. Where it
//! could have, the link fails and asks for `RUSTC_WRAPPER=ptxlink`. `ptxlink-build` sees to that itself.
//!
//! ```
//! use ptxlink_device::prelude::*;
//!
//! #[kernel(block = 32)]
//! pub unsafe fn product(a: &[U32x4; 32], b: &[U32x2; 32], out: *mut F32x4) {
//!     let lane = lane_id() as usize;
//!     unsafe { *out.add(lane) = mma::m16n8k16_f16(a[lane], b[lane], F32x4::splat(0.0)) };
//! }
//!
//! // Both matrices are all ones, and k is 16.
//! let ones = F16x2::splat(F16::ONE).to_bits();
//! let (a, b) = ([U32x4::splat(ones); 32], [U32x2::splat(ones); 32]);
//! let mut out = [F32x4::splat(0.0); 32];
//! unsafe { product::emulate(Grid::new(1, 32), &a, &b, &mut out) }.unwrap();
//! assert_eq!(out, [F32x4::splat(16.0); 32]);
//! ```

use crate::Shared;
use crate::vector::{F32x4, I32x4, U32x2, U32x4};

pub use crate::store_matrix::*;

macro_rules! products {
    ($($(#[$doc:meta])* $name:ident($element:ident) -> $sum:ty;)*) => {$(
        $(#[$doc])*
        ///
        /// # Safety
        /// All 32 lanes of the warp must make this call together.
        #[inline(always)]
        #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
        pub unsafe fn $name(a: U32x4, b: U32x2, mut c: $sum) -> $sum {
            supplied!("mma_", stringify!($name); (&a => &U32x4, &b => &U32x2, &mut c => &mut $sum);
                host: c = emulate::mma::multiply(emulate::mma::Element::$element, a, b, c));
            c
        }
    )*};
}

products! {
    /// A product in which each word of `a` and `b` is an [`F16x2`](crate::F16x2).
    m16n8k16_f16(F16) -> F32x4;
    /// A product in which each word of `a` and `b` is a [`Bf16x2`](crate::Bf16x2).
    m16n8k16_bf16(Bf16) -> F32x4;
    /// A product in which each word of `a` and `b` is from [`to_tf32`].
    m16n8k8_tf32(Tf32) -> F32x4;
    /// A product in which each word of `a` and `b` is four `i8`.
    m16n8k32_i8(I8) -> I32x4;
}

/// Rounds to the tensor cores' format with 10 bits of fraction, with ties away from zero.
#[inline(always)]
pub fn to_tf32(x: f32) -> u32 {
    supplied!("to_tf32"; (x => f32) -> u32; host: emulate::mma::to_tf32(x))
}

macro_rules! loads {
    ($($(#[$doc:meta])* $name:ident -> $fragments:ty, transposed $is_transposed:literal;)*) => {$(
        $(#[$doc])*
        ///
        /// The elements have 16 bits. Lanes 0 to 7 give the rows of the first matrix, 8 to 15 those
        /// of the second, and so on.
        ///
        /// # Safety
        /// All 32 lanes of the warp must make this call together. `row` must start 16 bytes of shared
        /// memory that are aligned to 16, and that could be [read](Shared::read).
        #[inline(always)]
        #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
        pub unsafe fn $name<T>(row: *const Shared<T>) -> $fragments {
            let mut fragments = <$fragments>::splat(0);
            supplied!(stringify!($name); (row.cast() => *const u8, &mut fragments => &mut $fragments);
                host: unsafe { emulate::mma::load(row.cast(), $is_transposed, &mut fragments) });
            fragments
        }
    )*};
}

loads! {
    /// Loads the fragments of two 8×8 matrices: `ldmatrix.x2`.
    load_matrix_x2 -> U32x2, transposed false;
    /// Loads the fragments of four 8×8 matrices: `ldmatrix.x4`.
    load_matrix_x4 -> U32x4, transposed false;
    /// Loads the fragments of the transposes of two 8×8 matrices: `ldmatrix.x2.trans`.
    load_matrix_x2_transposed -> U32x2, transposed true;
    /// Loads the fragments of the transposes of four 8×8 matrices: `ldmatrix.x4.trans`.
    load_matrix_x4_transposed -> U32x4, transposed true;
}
