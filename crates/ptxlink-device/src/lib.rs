//! NVIDIA GPU kernels on stable Rust, linked by ptxlink.
//!
//! ```
//! use ptxlink_device::prelude::*;
//!
//! #[kernel]
//! pub fn saxpy(a: f32, x: &[f32], y: Out<f32>) {
//!     for (i, y) in y.grid_stride() {
//!         *y += a * x[i];
//!     }
//! }
//!
//! let mut y = [1.0; 100];
//! saxpy::emulate(Grid::new(2, 32), 0.5, &[4.0; 100], &mut y).unwrap();
//! assert_eq!(y, [3.0; 100]);
//! ```
//!
//! A package is compiled twice, for the GPU and for the host. [`kernel`] gives the host `launch`,
//! which starts the kernel on a GPU, and `emulate`, which runs it on the CPU. What stable Rust
//! cannot write, this crate declares as C functions named `__ptxlink_*`, which the linker supplies
//! and inlines.
//!
//! # Where to look
//!
//! | Page | Has |
//! |---|---|
//! | [`guide::from_cuda`] | The Rust name for each name of CUDA C++, and what this crate lacks |
//! | [`kernel`] | A kernel's parameters and options, and generic kernels |
//! | [`out`] | The ways in which threads share out what a kernel writes |
//! | [`guide::launching`] | How the host starts a kernel on a GPU |
//! | [`guide::emulating`] | How to test kernels on the CPU, and what that finds |
//! | [`guide::hopper`] | Tensor maps, `wgmma` and clusters, for the H100 |
//! | [`ptx!`] | Inline PTX, for any other instruction |
//!
//! # Features
//!
//! | Feature | Effect |
//! |---|---|
//! | `panic-location` (default) | A panic prints its file and line, and fails the launch |
//! | `panic-trap` | A panic only fails the launch. Wins over `panic-location` |
//! | `panic-message` | A panic prints its message too, which links `core::fmt`. Wins over both |
//! | `allocator` (default) | [`Heap`] is the global allocator |
//! | `cudarc` (default) | Kernels have `launch`, and constants have `upload` |
//!
//! With no `panic-` feature, you write the `#[panic_handler]`.

#![no_std]
#![warn(missing_docs)]

#[cfg(not(target_arch = "nvptx64"))]
extern crate std;

#[macro_use]
mod supplied;

pub mod arch;
mod assembly;
pub mod async_copy;
pub mod atomic;
mod barrier;
pub mod bulk;
pub mod cache;
#[cfg_attr(doc, doc = include_str!("guide/groups.md"))]
#[allow(missing_docs)]
#[cfg_attr(not(target_arch = "nvptx64"), path = "emulate/cg.rs")]
#[rustfmt::skip]
pub mod cg;
#[doc(hidden)]
#[path = "private.rs"]
pub mod __private;
pub mod cluster;
mod constant;
#[cfg(not(target_arch = "nvptx64"))]
mod emulate;
#[cfg(not(target_arch = "nvptx64"))]
mod error;
pub mod fast;
mod float;
pub mod fp8;
mod frozen;
#[cfg(not(target_arch = "nvptx64"))]
mod grid;
#[cfg(all(doc, feature = "cudarc", not(target_arch = "nvptx64")))]
pub mod guide;
mod half;
mod heap;
#[cfg(target_arch = "nvptx64")]
mod in_place;
mod index;
#[cfg(not(target_arch = "nvptx64"))]
mod kernel;
#[cfg(all(feature = "cudarc", not(target_arch = "nvptx64")))]
mod launch;
mod layout;
mod mbarrier;
pub mod mma;
pub mod out;
pub mod packed;
#[cfg(target_arch = "nvptx64")]
mod panic;
mod plain;
#[cfg(target_arch = "nvptx64")]
mod print;
mod shared;
mod store_matrix;
#[cfg(not(target_arch = "nvptx64"))]
mod sync;
pub mod tensor;
pub mod time;
mod unroll;
pub mod vector;
mod warp;
pub mod warpgroup;
pub mod wgmma;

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
#[cfg(all(feature = "cudarc", not(target_arch = "nvptx64")))]
pub use launch::synchronize;
pub use mbarrier::Mbarrier;
pub use out::Out;
#[cfg(target_arch = "nvptx64")]
#[doc(hidden)]
pub use panic::report as report_panic;
pub use plain::Plain;
#[cfg(target_arch = "nvptx64")]
#[doc(hidden)]
pub use print::print_arguments;
pub use ptxlink_device_macros::Plain;
pub use shared::{Shared, dynamic_shared};
pub use unroll::{Unrolled, unroll, unroll_by};
pub use warp::{Warp, WarpValue};

// Any other macros of these names would be ambiguous with those of the standard prelude.
#[cfg(not(target_arch = "nvptx64"))]
#[doc(no_inline)]
pub use std::{print, println};

/// The cudarc whose streams and buffers `launch` takes.
#[cfg(all(feature = "cudarc", not(target_arch = "nvptx64")))]
pub use cudarc;

/// On the host it also makes a type of the same name, with two functions:
///
/// - `NAME::launch(&stream, grid, arguments...)` starts the kernel on a stream of cudarc's.
/// - `NAME::emulate(grid, arguments...)` runs it on the CPU, and finds races and missed barriers.
///
/// Both can fail with an [`Error`], and both are `unsafe` if the kernel is, or takes a raw pointer.
///
/// # Parameters
///
/// Every thread gets the same arguments, so none may be a `&mut`. In a safe kernel `T` is [`Plain`](trait@Plain).
///
/// | The kernel takes | `launch` takes | `emulate` takes |
/// |---|---|---|
/// | `T` | `T` | `T` |
/// | `&[T]` | `&` a buffer or a view | `&[T]` |
/// | `&T`, `&[T; N]` | The same, of length 1 or `N` | `&T`, `&[T; N]` |
/// | [`Out<T>`](Out) | `&mut` a buffer or a view | `&mut [T]` |
/// | `Out<T, Rows>`, `Out<T, Tiles>` | `(&mut buffer, columns)` | `(&mut [T], columns)` |
/// | `&[Atomic<T>]`, `&[AtomicU32]` and the like | `&mut` a buffer of numbers | `&mut [T]` |
/// | [`&TensorMap<Tile>`](tensor), `&TensorMapMut<Tile>` | `(&buffer, extents)`, `(&mut buffer, extents)` | The same, with slices |
/// | `*const T`, `*mut T` | `&` or `&mut` a buffer | `&[T]`, `&mut [T]` |
///
/// # Options
///
/// A number may be a constant. The linker checks the options against the GPU's limits.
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
/// # Generic kernels
///
/// List the values of each parameter, and the GPU gets an instance for every combination. The host
/// picks one by its types. Another language's host finds it by a name such as `block_sums_f32_64`.
/// There may be up to 4,096 instances, and a type that is not listed does not compile. The list is
/// needed because the two compilations have no other name for an instance that they agree on.
///
/// ```
/// use ptxlink_device::prelude::*;
///
/// #[kernel(for T in [f32, u32], N in [64, 128], block = N)]
/// pub fn block_sums<T: Plain + core::iter::Sum, const N: usize>(x: &[T], sums: Out<T, PerBlock>) {
///     shared! { static TILE: [T; N]; }
///     TILE[thread_idx().x as usize].store(x[global_index()]);
///     sync_threads();
///     if let Some((_, sum)) = sums.element() {
///         *sum = TILE.iter().map(Shared::load).sum();
///     }
/// }
///
/// let mut sums = [0; 2];
/// block_sums::emulate::<u32, 64>(Grid::covering(128), &[1; 128], &mut sums).unwrap();
/// assert_eq!(sums, [64, 64]);
/// ```
pub use ptxlink_device_macros::kernel;

/// What most kernels need: `use ptxlink_device::prelude::*`.
pub mod prelude {
    #[cfg(not(target_arch = "nvptx64"))]
    pub use crate::Grid;
    pub use crate::atomic::{Atomic, BlockAtomic};
    pub use crate::barrier::*;
    pub use crate::index::*;
    pub use crate::out::{Chunks, Out, PerBlock, PerThread, Rows, Tiles};
    pub use crate::vector::*;
    pub use crate::{Bf16, Bf16x2, Dim3, F16, F16x2, Float, Plain, Shared, Warp};
    pub use crate::{
        Mbarrier, arch, bulk, cache, cluster, ptx, unroll, unroll_by, warpgroup, wgmma,
    };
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
