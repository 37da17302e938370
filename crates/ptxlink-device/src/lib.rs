//! NVIDIA GPU kernels on stable Rust, linked by ptxlink.
//!
//! ```
//! use ptxlink_device::prelude::*;
//!
//! /// Adds up `values`, in blocks of whole warps.
//! #[kernel(max_threads = 256)]
//! pub fn sum(values: &[f32], total: &Atomic<f32>) {
//!     let mut x = values.get(global_index()).copied().unwrap_or(0.0);
//!     for delta in [16, 8, 4, 2, 1] {
//!         x += Warp::ALL.shuffle_down(x, delta);
//!     }
//!     if lane_id() == 0 {
//!         total.fetch_add(x);
//!     }
//! }
//! ```
//!
//! What stable Rust cannot write, this crate declares as C functions named `__ptxlink_*`, which
//! the linker supplies and inlines. The crate compiles for the host too, so that editors and
//! `cargo check` work and types can be shared. There, whatever needs a GPU panics.
//!
//! # Features
//!
//! | Feature | Effect |
//! |---|---|
//! | `panic-location` (default) | A panic prints its file and line, and fails the launch |
//! | `panic-trap` | A panic only fails the launch. Wins over `panic-location` |
//! | `panic-message` | A panic prints its message too, which links `core::fmt`. Wins over both |
//! | `allocator` (default) | [`Heap`] is the global allocator |
//!
//! With no `panic-` feature, you write the `#[panic_handler]`.

#![no_std]
#![warn(missing_docs)]

#[cfg(not(target_arch = "nvptx64"))]
extern crate std;

#[macro_use]
mod supplied;

pub mod async_copy;
pub mod atomic;
mod barrier;
/// Cooperative groups. Import all of the module, since the methods of tiles come from traits.
///
/// Unlike the rest of the crate, these need a CUDA toolkit when they are linked.
///
/// ```no_run
/// use ptxlink_device::cg::*;
///
/// fn warp_sum(x: f32) -> f32 {
///     this_thread_block().tiled_partition::<32>().reduce_add(x)
/// }
/// ```
#[allow(missing_docs)]
#[cfg_attr(not(target_arch = "nvptx64"), path = "emulate/cg.rs")]
#[rustfmt::skip]
pub mod cg;
mod constant;
#[cfg(not(target_arch = "nvptx64"))]
mod emulate;
#[cfg(not(target_arch = "nvptx64"))]
mod error;
pub mod fast;
mod float;
#[cfg(not(target_arch = "nvptx64"))]
mod grid;
mod half;
mod heap;
mod index;
pub mod mma;
#[cfg(target_arch = "nvptx64")]
mod panic;
#[cfg(target_arch = "nvptx64")]
mod print;
mod shared;
pub mod vector;
mod warp;

pub use barrier::*;
pub use cg::Dim3;
pub use constant::Constant;
#[cfg(not(target_arch = "nvptx64"))]
pub use error::{Error, ErrorKind, Site};
pub use float::Float;
#[cfg(not(target_arch = "nvptx64"))]
pub use grid::Grid;
pub use half::{Bf16, Bf16x2, F16, F16x2};
pub use heap::Heap;
pub use index::*;
#[cfg(target_arch = "nvptx64")]
#[doc(hidden)]
pub use print::print_arguments;
// Any other macros of these names would be ambiguous with those of the standard prelude.
pub use shared::{Shared, dynamic_shared};
#[cfg(not(target_arch = "nvptx64"))]
#[doc(no_inline)]
pub use std::{print, println};
pub use warp::{Warp, WarpValue};

/// The options are literals, and the linker checks them against the GPU's limits.
///
/// | Option | Meaning | In CUDA C++ |
/// |---|---|---|
/// | `max_threads = 256` | The most threads in a block | `__launch_bounds__(256)` |
/// | `min_blocks = 2` | Blocks that should fit on a multiprocessor | `__launch_bounds__(_, 2)` |
/// | `max_registers = 64` | The most registers for a thread | `__maxnreg__(64)` |
/// | `block = (16, 16)` | The exact size of a block | |
/// | `cluster = (2, 1, 1)` | The blocks in a cluster, from sm_90 | `__cluster_dims__(2, 1, 1)` |
/// | `recursion_depth = 200` | The levels of recursion to have stack for, in place of 32 | |
/// | `stack_size = 16384` | A thread's bytes of stack, in place of a depth | `cudaLimitStackSize` |
/// | `fmad`, `ftz`, `prec_div`, `prec_sqrt`, `fast_math` `= true` or `false` | Float controls for this kernel | nvcc's flags |
///
/// Every thread gets the same arguments, so take what the kernel writes as a raw pointer or as
/// [atomics](atomic): a `&mut` would be aliased. A slice is one parameter, its address and then its length.
///
/// ```
/// use ptxlink_device::prelude::*;
///
/// /// # Safety
/// /// `y` must have as many elements as `x`.
/// #[kernel(max_threads = 256, fmad = true)]
/// pub unsafe fn saxpy(a: f32, x: &[f32], y: *mut f32) {
///     for i in grid_stride(x.len()) {
///         unsafe { *y.add(i) += a * x[i] };
///     }
/// }
/// ```
pub use ptxlink_device_macros::kernel;

/// What most kernels need: `use ptxlink_device::prelude::*`.
pub mod prelude {
    pub use crate::atomic::{Atomic, BlockAtomic};
    pub use crate::barrier::*;
    pub use crate::index::*;
    pub use crate::vector::*;
    pub use crate::{Bf16, Bf16x2, Dim3, F16, F16x2, Float, Shared, Warp};
    pub use crate::{async_copy, cg, constant, dynamic_shared, fast, kernel, mma, shared};
    pub use crate::{print, println};
}

/// Ends the launch with an error, and prints nothing.
#[inline(always)]
#[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
pub fn trap() -> ! {
    supplied!("trap"; () -> !; host: emulate::trap())
}

mod sealed {
    /// Keeps other crates from implementing a trait, so that it can gain methods.
    pub trait Sealed {}

    macro_rules! seal {
        ($($type:ty),*) => { $(impl Sealed for $type {})* };
    }

    seal!(i32, u32, i64, u64, isize, usize, f32, f64);
    seal!(crate::F16, crate::F16x2, crate::Bf16, crate::Bf16x2);
    seal!(crate::atomic::Block, crate::atomic::Device);
}
