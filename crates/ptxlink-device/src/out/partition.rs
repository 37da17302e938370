//! The ways to share out a buffer, and what each asks of the grid.

#[cfg(not(target_arch = "nvptx64"))]
use crate::Dim3;
use crate::layout;
use crate::sealed::Sealed;
#[cfg(not(target_arch = "nvptx64"))]
use std::{format, string::String};

/// Which thread gets which elements of an [`Out`](super::Out).
///
/// It is part of the type, so all threads agree on it whatever branches they take.
pub trait Partition: Sealed + 'static {
    #[doc(hidden)]
    type Extent: Extent;

    #[doc(hidden)]
    const LAYOUT: u64;

    /// Says what is wrong if a grid would leave an element to no thread, or give it to two.
    #[doc(hidden)]
    #[cfg(not(target_arch = "nvptx64"))]
    fn check(_extent: Self::Extent, _blocks: Dim3, _threads: Dim3) -> Result<(), String> {
        Ok(())
    }
}

/// The size of a buffer, as the kernel gets it.
pub trait Extent: Copy {
    fn len(self) -> usize;

    #[cfg(not(target_arch = "nvptx64"))]
    fn new(len: usize, columns: Option<usize>) -> Result<Self, String>;
}

impl Extent for usize {
    #[inline(always)]
    fn len(self) -> usize {
        self
    }

    #[cfg(not(target_arch = "nvptx64"))]
    fn new(len: usize, _: Option<usize>) -> Result<Self, String> {
        Ok(len)
    }
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Matrix {
    pub(super) columns: usize,
    pub(super) rows: usize,
}

impl Extent for Matrix {
    #[inline(always)]
    fn len(self) -> usize {
        self.columns * self.rows
    }

    #[cfg(not(target_arch = "nvptx64"))]
    fn new(len: usize, columns: Option<usize>) -> Result<Self, String> {
        let columns = columns.ok_or("is a matrix: write its partition as `Rows` or `Tiles`, with no alias, so that the launch takes its columns")?;
        if !len.is_multiple_of(columns) {
            return Err(format!(
                "has {len} elements, which are no whole number of rows of {columns} columns"
            ));
        }
        Ok(Self {
            columns,
            rows: len.checked_div(columns).unwrap_or(0),
        })
    }
}

/// Elements are dealt to the threads along x in turn, so any grid covers them all.
pub enum Strided {}

/// Each thread along x has one element.
pub enum PerThread {}

/// Each block along x has one element, which its first thread writes.
pub enum PerBlock {}

/// Runs of `N` elements are dealt to the threads along x in turn.
pub enum Chunks<const N: usize> {}

/// The buffer is a matrix, row after row, and each block has a row.
///
/// A block of several lines has as many rows: one of 32 by 8 threads gives a row to each warp.
///
/// ```
/// use ptxlink_device::prelude::*;
///
/// #[kernel]
/// pub fn scale_rows(factors: &[f32], matrix: Out<f32, Rows>) {
///     let Some((row, elements)) = matrix.row() else { return };
///     for (_column, x) in elements {
///         *x *= factors[row];
///     }
/// }
///
/// let mut matrix = [1.0; 6];
/// scale_rows::emulate(Grid::new(2, 32), &[2.0, 3.0], (&mut matrix, 3)).unwrap();
/// assert_eq!(matrix, [2.0, 2.0, 2.0, 3.0, 3.0, 3.0]);
/// ```
pub enum Rows {}

/// The buffer is a matrix, row after row, and each thread has a patch of `W` columns and `H` rows.
///
/// The patches lie as the threads do in a grid of two dimensions, so a block has a tile of the matrix.
///
/// ```
/// use ptxlink_device::prelude::*;
///
/// #[kernel]
/// pub fn times_table(table: Out<usize, Tiles<2, 2>>) {
///     let (left, top) = table.origin();
///     table.for_each(|x, y, entry| *entry = (left + x + 1) * (top + y + 1));
/// }
///
/// let mut table = [0; 9];
/// times_table::emulate(Grid::covering_2d(2, 2), (&mut table, 3)).unwrap();
/// assert_eq!(table, [1, 2, 3, 2, 4, 6, 3, 6, 9]);
/// ```
pub enum Tiles<const W: usize = 1, const H: usize = 1> {}

impl Sealed for Strided {}
impl Sealed for PerThread {}
impl Sealed for PerBlock {}
impl<const N: usize> Sealed for Chunks<N> {}
impl Sealed for Rows {}
impl<const W: usize, const H: usize> Sealed for Tiles<W, H> {}

impl Partition for Strided {
    type Extent = usize;
    const LAYOUT: u64 = 1;
}

impl Partition for PerThread {
    type Extent = usize;
    const LAYOUT: u64 = 2;

    #[cfg(not(target_arch = "nvptx64"))]
    fn check(len: usize, blocks: Dim3, threads: Dim3) -> Result<(), String> {
        if (blocks.y, blocks.z, threads.y, threads.z) != (1, 1, 1, 1) {
            return Err(
                "has an element for each thread along x, so the grid must have one dimension"
                    .into(),
            );
        }
        match blocks.x as usize * threads.x as usize {
            all if all >= len => Ok(()),
            all => Err(format!(
                "has {len} elements, one for each thread, but the grid has only {all} threads along x: launch with Grid::covering({len})"
            )),
        }
    }
}

impl Partition for PerBlock {
    type Extent = usize;
    const LAYOUT: u64 = 3;

    #[cfg(not(target_arch = "nvptx64"))]
    fn check(len: usize, blocks: Dim3, _: Dim3) -> Result<(), String> {
        match blocks.x as usize {
            all if all >= len => Ok(()),
            all => Err(format!(
                "has {len} elements, one for each block, but the grid has only {all} blocks along x"
            )),
        }
    }
}

impl<const N: usize> Partition for Chunks<N> {
    type Extent = usize;
    const LAYOUT: u64 = {
        assert!(N > 0, "a chunk needs at least one element");
        layout::mix(&[4, N as u64])
    };
}

impl Partition for Rows {
    type Extent = Matrix;
    const LAYOUT: u64 = 5;

    #[cfg(not(target_arch = "nvptx64"))]
    fn check(Matrix { rows, .. }: Matrix, blocks: Dim3, threads: Dim3) -> Result<(), String> {
        match blocks.x as usize * threads.y as usize {
            all if all >= rows => Ok(()),
            all => Err(format!(
                "has {rows} rows, but the grid covers only {all}: launch {} blocks along x",
                rows.div_ceil(threads.y as usize)
            )),
        }
    }
}

impl<const W: usize, const H: usize> Partition for Tiles<W, H> {
    type Extent = Matrix;
    const LAYOUT: u64 = {
        assert!(W > 0 && H > 0, "a patch needs at least one element");
        layout::mix(&[6, W as u64, H as u64])
    };

    #[cfg(not(target_arch = "nvptx64"))]
    fn check(matrix: Matrix, blocks: Dim3, threads: Dim3) -> Result<(), String> {
        check_tiles(matrix, (W, H), blocks, threads)
    }
}

/// It is not generic, so the user's crate need not compile it.
#[cfg(not(target_arch = "nvptx64"))]
fn check_tiles(
    Matrix { columns, rows }: Matrix,
    patch: (usize, usize),
    blocks: Dim3,
    threads: Dim3,
) -> Result<(), String> {
    if (blocks.z, threads.z) != (1, 1) {
        return Err(
            "has a patch for each thread along x and y, so the grid can have no third dimension"
                .into(),
        );
    }
    let (width, height) = (columns.div_ceil(patch.0), rows.div_ceil(patch.1));
    match (
        blocks.x as usize * threads.x as usize,
        blocks.y as usize * threads.y as usize,
    ) {
        (x, y) if rows == 0 || (x >= width && y >= height) => Ok(()),
        (x, y) => Err(format!(
            "has {columns} columns and {rows} rows, which need {width} by {height} threads, but the grid has only {x} by {y}: launch with Grid::covering_2d({width}, {height})"
        )),
    }
}
