//! Where a thread is in its launch.

use crate::Dim3;

/// The number of threads in a warp.
pub const WARP_SIZE: u32 = 32;

#[cfg(target_arch = "nvptx64")]
macro_rules! dim3 {
    ($register:ident) => {
        Dim3 {
            x: supplied!(stringify!($register), "_x"; () -> u32),
            y: supplied!(stringify!($register), "_y"; () -> u32),
            z: supplied!(stringify!($register), "_z"; () -> u32),
        }
    };
}

#[cfg(not(target_arch = "nvptx64"))]
macro_rules! dim3 {
    ($register:ident) => {
        crate::emulate::position(|at| at.$register)
    };
}

/// This thread's position in its block: `threadIdx`.
#[inline(always)]
#[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
pub fn thread_idx() -> Dim3 {
    dim3!(thread_idx)
}

/// This block's position in the grid: `blockIdx`.
#[inline(always)]
#[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
pub fn block_idx() -> Dim3 {
    dim3!(block_idx)
}

/// The extent of a block in threads: `blockDim`.
#[inline(always)]
#[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
pub fn block_dim() -> Dim3 {
    dim3!(block_dim)
}

/// The extent of the grid in blocks: `gridDim`.
#[inline(always)]
#[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
pub fn grid_dim() -> Dim3 {
    dim3!(grid_dim)
}

/// This thread's position in its warp, from 0 to 31.
#[inline(always)]
#[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
pub fn lane_id() -> u32 {
    supplied!("lane_id"; () -> u32; host: emulate::position(|at| at.lane_id))
}

/// This thread's position in the grid along x: `blockIdx.x * blockDim.x + threadIdx.x`, without overflow.
#[inline(always)]
#[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
pub fn global_index() -> usize {
    supplied!("global_index"; () -> usize; host: emulate::position(|at| at.global_index))
}

/// The number of threads in the grid along x.
#[inline(always)]
#[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
pub fn global_size() -> usize {
    supplied!("global_size"; () -> usize; host: emulate::position(|at| at.global_size))
}

/// This thread's share of `0..len` in a one-dimensional launch of any size: its
/// [`global_index`], and then steps of [`global_size`].
#[inline(always)]
#[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
pub fn grid_stride(len: usize) -> impl Iterator<Item = usize> {
    // `step_by` would divide to find the length, which is slow on a GPU.
    let (mut next, step) = (global_index(), global_size());
    core::iter::from_fn(move || {
        let index = next;
        (index < len).then(|| {
            next = index + step;
            index
        })
    })
}
