//! The shape of a launch.

use crate::Dim3;

/// How many blocks and threads to launch.
///
/// An extent is a number, a pair or a triple.
///
/// ```
/// use ptxlink_device::prelude::*;
///
/// #[kernel]
/// pub fn count(threads: &Atomic<u32>) {
///     threads.fetch_add(1);
/// }
///
/// let threads_of = |grid| {
///     let mut threads = 0;
///     count::emulate(grid, &mut threads).unwrap();
///     threads
/// };
/// assert_eq!(threads_of(Grid::new(4, 256)), 1024);
/// assert_eq!(threads_of(Grid::new((2, 2), (16, 16))), 1024);
/// assert_eq!(threads_of(Grid::covering(1000)), 1024);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Grid {
    pub(crate) size: Size,
    pub(crate) cluster: Option<Dim3>,
    pub(crate) shared_bytes: usize,
    pub(crate) cooperative: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Size {
    Exact { blocks: Dim3, threads: Dim3 },
    Covering { x: usize, y: usize },
}

/// A [`Grid`] that has been fitted to a kernel, and is within a GPU's limits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Shape {
    pub blocks: Dim3,
    pub threads: Dim3,
    pub cluster: Option<Dim3>,
    pub shared_bytes: u32,
    pub cooperative: bool,
}

impl Grid {
    /// So many blocks, of so many threads each.
    pub fn new(blocks: impl Into<Dim3>, threads: impl Into<Dim3>) -> Self {
        Self::of(Size::Exact {
            blocks: blocks.into(),
            threads: threads.into(),
        })
    }

    /// At least `len` threads along x, in blocks of the kernel's `block`, or else of up to 256 threads.
    pub fn covering(len: usize) -> Self {
        Self::of(Size::Covering { x: len, y: 1 })
    }

    /// At least `width` threads along x and `height` along y, in blocks of the kernel's `block`, or
    /// else of up to 32 by 8 threads.
    pub fn covering_2d(width: usize, height: usize) -> Self {
        Self::of(Size::Covering {
            x: width,
            y: height,
        })
    }

    fn of(size: Size) -> Self {
        Self {
            size,
            cluster: None,
            shared_bytes: 0,
            cooperative: false,
        }
    }

    /// Gives each block so many bytes of [dynamic shared memory](crate::dynamic_shared), up to all that the GPU has.
    #[must_use]
    pub fn shared_memory(mut self, bytes: usize) -> Self {
        self.shared_bytes = bytes;
        self
    }

    /// Groups the blocks in clusters of this extent, of up to 16 blocks, for a kernel with no `cluster` of its own.
    #[must_use]
    pub fn cluster(mut self, blocks: impl Into<Dim3>) -> Self {
        self.cluster = Some(blocks.into());
        self
    }

    /// Has all blocks run at once. A kernel that calls the grid's `sync` is launched so without this.
    #[must_use]
    pub fn cooperative(mut self) -> Self {
        self.cooperative = true;
        self
    }
}

impl From<u32> for Dim3 {
    fn from(x: u32) -> Self {
        Self { x, y: 1, z: 1 }
    }
}

impl From<(u32, u32)> for Dim3 {
    fn from((x, y): (u32, u32)) -> Self {
        Self { x, y, z: 1 }
    }
}

impl From<(u32, u32, u32)> for Dim3 {
    fn from((x, y, z): (u32, u32, u32)) -> Self {
        Self { x, y, z }
    }
}
