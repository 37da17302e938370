//! The architecture that a kernel is linked for: `__CUDA_ARCH__`.
//!
//! The link drops a branch for another architecture, and so that branch may have instructions which
//! this one lacks. In a debug build the test must be in the function that has the branch, or in one
//! with `#[inline(always)]`.
//!
//! ```
//! use ptxlink_device::prelude::*;
//!
//! fn warp_sum(mut x: u32) -> u32 {
//!     if arch::sm() >= 80 {
//!         unsafe { ptx!("redux.sync.add.u32 {0}, {0}, -1;", inout(reg32) x, options(nomem)) };
//!     } else {
//!         for mask in [16, 8, 4, 2, 1] {
//!             x = x.wrapping_add(Warp::ALL.shuffle_xor(x, mask));
//!         }
//!     }
//!     x
//! }
//!
//! #[kernel(block = 32)]
//! pub fn sum_lanes(sums: Out<u32, PerThread>) {
//!     let (_, sum) = sums.element().unwrap();
//!     *sum = warp_sum(lane_id());
//! }
//!
//! // On the host the architecture is 0, so the branch for older GPUs serves there too.
//! let mut sums = [0; 32];
//! sum_lanes::emulate(Grid::new(1, 32), &mut sums).unwrap();
//! assert_eq!(sums, [496; 32]);
//! ```

#[cfg(target_arch = "nvptx64")]
unsafe extern "C" {
    #[link_name = "__ptxlink_arch_sm"]
    safe fn number() -> u32;
    #[link_name = "__ptxlink_arch_suffix"]
    safe fn suffix() -> u32;
}

#[cfg(not(target_arch = "nvptx64"))]
use self::{none as number, none as suffix};

#[cfg(not(target_arch = "nvptx64"))]
#[inline(always)]
fn none() -> u32 {
    0
}

/// The architecture's number: 90 for sm_90 and for sm_90a. On the host it is 0.
#[inline(always)]
pub fn sm() -> u32 {
    number()
}

/// Whether the code is for one architecture alone, as with sm_90a, and so has all its instructions.
#[inline(always)]
pub fn is_specific() -> bool {
    suffix() == b'a' as u32
}

/// Whether the code has the instructions of its family, as with sm_100f or sm_100a.
#[inline(always)]
pub fn is_family_specific() -> bool {
    suffix() != 0
}
