//! `stmatrix`, which the module `mma` exports beside its loads.

use crate::assembly::shared_address;
use crate::vector::{U32x2, U32x4};
use crate::{Shared, ptx};

macro_rules! stores {
    ($($(#[$doc:meta])* $name:ident($fragments:ty, $count:literal) $mode:literal;)*) => {$(
        $(#[$doc])*
        ///
        /// It needs sm_90. The elements have 16 bits. Lanes 0 to 7 give the rows of the first matrix, 8 to
        /// 15 those of the second, and so on.
        ///
        /// # Safety
        /// All 32 lanes of the warp must make this call together. `row` must start 16 bytes of shared
        /// memory that are aligned to 16, and that could be [written](Shared::write).
        #[inline(always)]
        #[track_caller]
        pub unsafe fn $name<T>(row: *const Shared<T>, fragments: $fragments) {
            unsafe {
                ptx!(
                    concat!("stmatrix.sync.aligned.m8n8.", $mode, ".shared.b16 [{}], {};"),
                    in(reg32) shared_address(&*row),
                    in([reg32; $count]) fragments.to_array(),
                )
            }
        }
    )*};
}

stores! {
    /// Stores the fragments of two 8×8 matrices: `stmatrix.x2`.
    store_matrix_x2(U32x2, 2) "x2";
    /// Stores the fragments of four 8×8 matrices: `stmatrix.x4`.
    store_matrix_x4(U32x4, 4) "x4";
    /// Stores the transposes of two 8×8 matrices: `stmatrix.x2.trans`.
    store_matrix_x2_transposed(U32x2, 2) "x2.trans";
    /// Stores the transposes of four 8×8 matrices: `stmatrix.x4.trans`.
    store_matrix_x4_transposed(U32x4, 4) "x4.trans";
}
