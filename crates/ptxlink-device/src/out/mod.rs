//! A kernel's output, which gives each element to one thread.
//!
//! The second parameter of [`Out`] says which thread gets which elements.
//!
//! | Partition | A thread gets | The host passes | The grid must have |
//! |---|---|---|---|
//! | [`Strided`], the default | Every so-manyth element | `&mut buffer` | Any size |
//! | [`PerThread`] | One element | `&mut buffer` | A thread for each element |
//! | [`PerBlock`] | Its block's element, if it is the block's first thread | `&mut buffer` | A block for each element |
//! | [`Chunks<N>`] | Every so-manyth run of `N` elements | `&mut buffer` | Any size |
//! | [`Rows`] | Every so-manyth element of its block's row | `(&mut buffer, columns)` | A block, or a line of one, for each row |
//! | [`Tiles<W, H>`] | A patch of a matrix | `(&mut buffer, columns)` | A thread for each patch |
//!
//! A grid that is too small is an error at the launch. So is one with an axis that [`PerThread`] or
//! [`Tiles`] does not use, since a test in the kernel would slow short ones. With the other
//! partitions, threads along such an axis get nothing.
//!
//! | Partition | The kernel writes |
//! |---|---|
//! | `Strided` | `for (i, y) in out.grid_stride()` |
//! | `PerThread`, `PerBlock` | `if let Some((i, y)) = out.element()` |
//! | `Chunks<N>` | `for (first, chunk) in out.grid_stride()` |
//! | `Rows` | `if let Some((row, elements)) = out.row()` |
//! | `Tiles` | `if let Some(((x, y), cell)) = out.element()` |
//! | `Tiles<W, H>` | `out.for_each(...)`, over the patch at `out.origin()` |
//!
//! These methods use up the `Out`. To go over it twice, call them on [`Out::reborrow`]. For any other
//! pattern, take [atomics](crate::atomic), or use the unsafe methods [`Out::write`] and [`Out::read`].

mod partition;

pub(crate) use partition::Extent;
pub use partition::{Chunks, Partition, PerBlock, PerThread, Rows, Strided, Tiles};

#[cfg(not(target_arch = "nvptx64"))]
use crate::emulate::{self, Access};
use crate::{Plain, block_dim, block_idx, global_index, global_size, thread_idx};
use core::{marker::PhantomData, slice};

/// A buffer that a kernel writes. Its methods give a thread `&mut` access to that thread's own
/// elements, which hold what the buffer held before the launch.
///
/// ```
/// use ptxlink_device::prelude::*;
///
/// #[kernel]
/// pub fn squares(values: Out<u32>) {
///     for (i, value) in values.grid_stride() {
///         *value = (i * i) as u32;
///     }
/// }
///
/// let mut values = [0; 5];
/// squares::emulate(Grid::new(1, 2), &mut values).unwrap();
/// assert_eq!(values, [0, 1, 4, 9, 16]);
/// ```
///
/// To a launcher in another language it is one parameter, like a slice: the address and then the
/// length. With [`Rows`] or [`Tiles`] it is the address, the columns and the rows.
// The pointer keeps it from being sent to another thread.
#[repr(C)]
pub struct Out<'a, T, By: Partition = Strided> {
    start: *mut T,
    extent: By::Extent,
    buffer: PhantomData<&'a mut [T]>,
}

impl<'a, T, By: Partition> Out<'a, T, By> {
    /// # Safety
    /// The buffer must be the launch's alone, the grid must pass [`Partition::check`], and each thread must get one `Out` of it.
    #[cfg(not(target_arch = "nvptx64"))]
    #[inline(always)]
    pub(crate) unsafe fn new(start: *mut T, extent: By::Extent) -> Self {
        Self {
            start,
            extent,
            buffer: PhantomData,
        }
    }

    /// The number of elements in the whole buffer.
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.extent.len()
    }

    /// Whether the buffer has no elements.
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Lends the output, for a kernel that goes over its elements more than once.
    #[inline(always)]
    pub fn reborrow(&mut self) -> Out<'_, T, By> {
        Out {
            start: self.start,
            extent: self.extent,
            buffer: PhantomData,
        }
    }

    /// The address of the first element.
    #[inline(always)]
    pub fn as_ptr(&self) -> *mut T {
        self.start
    }

    /// # Safety
    /// The element must be in bounds, and this thread's, and not given out before.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    unsafe fn own(&self, index: usize) -> &'a mut T {
        unsafe { &mut *claim(self.start.add(index), 1) }
    }
}

impl<T: Plain, By: Partition> Out<'_, T, By> {
    /// Sets any element, for a pattern that no partition has.
    ///
    /// # Safety
    /// A barrier must lie between this and any other thread's access to the element.
    ///
    /// # Panics
    /// If the index is out of bounds.
    #[inline(always)]
    #[track_caller]
    pub unsafe fn write(&self, index: usize, value: T) {
        let place = self.place(index);
        #[cfg(not(target_arch = "nvptx64"))]
        emulate::touch(place.addr(), size_of::<T>(), Access::Write);
        unsafe { place.write(value) }
    }

    /// Returns any element.
    ///
    /// # Safety
    /// A barrier must lie between this and any other thread's write of the element, or use of a `&mut` to it.
    ///
    /// # Panics
    /// If the index is out of bounds.
    #[inline(always)]
    #[track_caller]
    pub unsafe fn read(&self, index: usize) -> T {
        let place = self.place(index);
        #[cfg(not(target_arch = "nvptx64"))]
        emulate::touch(place.addr(), size_of::<T>(), Access::Read);
        unsafe { place.read() }
    }

    #[inline(always)]
    #[track_caller]
    fn place(&self, index: usize) -> *mut T {
        // Only an index into a slice makes Rust's own report, with the index and the length.
        let units = unsafe { slice::from_raw_parts(core::ptr::dangling::<()>(), self.len()) };
        let () = units[index];
        unsafe { self.start.add(index) }
    }
}

/// Tells the emulator that the running thread has these elements.
#[inline(always)]
#[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
fn claim<T>(start: *mut T, _len: usize) -> *mut T {
    #[cfg(not(target_arch = "nvptx64"))]
    emulate::claim(start.addr(), _len * size_of::<T>());
    start
}

/// Spares an `Option` of the element a test of its address.
#[inline(always)]
fn not_null<T>(element: &mut T) -> &mut T {
    #[cfg(target_arch = "nvptx64")]
    let element = {
        let same = supplied!("not_null"; (core::ptr::from_mut(element).cast() => *mut u8) -> core::ptr::NonNull<u8>);
        // SAFETY: the linker's function returns its argument.
        unsafe { same.cast().as_mut() }
    };
    element
}

/// Whether this thread is on the grid's x axis, where [`global_index`] tells it from all others.
#[inline(always)]
fn is_on_x_axis() -> bool {
    let (thread, block) = (thread_idx(), block_idx());
    thread.y | thread.z | block.y | block.z == 0
}

/// A thread's elements of an [`Out`], each with its index.
pub struct Elements<'a, T> {
    start: *mut T,
    next: usize,
    step: usize,
    end: usize,
    buffer: PhantomData<&'a mut [T]>,
}

impl<T> Elements<'_, T> {
    /// The shares of the threads on the x axis, of `len` things.
    #[inline(always)]
    fn across_grid(start: *mut T, len: usize) -> Self {
        let end = if is_on_x_axis() { len } else { 0 };
        Self {
            start,
            next: global_index(),
            step: global_size(),
            end,
            buffer: PhantomData,
        }
    }

    // `step_by` would divide to find the length, which is slow on a GPU.
    #[inline(always)]
    fn advance(&mut self) -> Option<usize> {
        let index = self.next;
        if index >= self.end {
            return None;
        }
        self.next = index + self.step;
        Some(index)
    }
}

impl<'a, T> Iterator for Elements<'a, T> {
    type Item = (usize, &'a mut T);

    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    fn next(&mut self) -> Option<Self::Item> {
        let index = self.advance()?;
        Some((index, unsafe { &mut *claim(self.start.add(index), 1) }))
    }
}

impl<'a, T> Out<'a, T, Strided> {
    /// This thread's elements: that at its [`global_index`], and then at steps of [`global_size`].
    #[inline(always)]
    pub fn grid_stride(self) -> Elements<'a, T> {
        Elements::across_grid(self.start, self.extent)
    }
}

impl<'a, T> Out<'a, T, PerThread> {
    /// This thread's [`global_index`] and the element there, unless that is past the end.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn element(self) -> Option<(usize, &'a mut T)> {
        let index = global_index();
        match index < self.extent {
            true => Some((index, not_null(unsafe { self.own(index) }))),
            false => None,
        }
    }
}

impl<'a, T> Out<'a, T, PerBlock> {
    /// For a block's first thread, the block's index along x and the element there, unless that is past the end.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn element(self) -> Option<(usize, &'a mut T)> {
        let index = block_idx().x as usize;
        match is_on_x_axis() & (thread_idx().x == 0) & (index < self.extent) {
            true => Some((index, not_null(unsafe { self.own(index) }))),
            false => None,
        }
    }
}

/// A thread's chunks of an [`Out`], each with the index of its first element.
pub struct ChunksOf<'a, T, const N: usize> {
    chunks: Elements<'a, T>,
    len: usize,
}

impl<'a, T, const N: usize> Iterator for ChunksOf<'a, T, N> {
    type Item = (usize, &'a mut [T]);

    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    fn next(&mut self) -> Option<Self::Item> {
        let first = self.chunks.advance()? * N;
        let len = N.min(self.len - first);
        Some((first, unsafe {
            slice::from_raw_parts_mut(claim(self.chunks.start.add(first), len), len)
        }))
    }
}

impl<'a, T, const N: usize> Out<'a, T, Chunks<N>> {
    /// This thread's chunks: number [`global_index`], and then at steps of [`global_size`]. The
    /// buffer's last may be short.
    #[inline(always)]
    pub fn grid_stride(self) -> ChunksOf<'a, T, N> {
        ChunksOf {
            chunks: Elements::across_grid(self.start, self.extent.div_ceil(N)),
            len: self.extent,
        }
    }
}

impl<T, By: Partition<Extent = partition::Matrix>> Out<'_, T, By> {
    /// The number of elements in a row.
    #[inline(always)]
    pub fn columns(&self) -> usize {
        self.extent.columns
    }

    /// The number of rows.
    #[inline(always)]
    pub fn rows(&self) -> usize {
        self.extent.rows
    }
}

impl<'a, T> Out<'a, T, Rows> {
    /// The number of this thread's row, and its elements there, each with its column: that at
    /// `thread_idx().x`, and then at steps of `block_dim().x`.
    ///
    /// The row is `block_idx().x * block_dim().y + thread_idx().y`. All the threads that share it
    /// get `None` if it is past the end.
    #[inline(always)]
    pub fn row(self) -> Option<(usize, Elements<'a, T>)> {
        let (thread, block, threads) = (thread_idx(), block_idx(), block_dim());
        let row = block.x as usize * threads.y as usize + thread.y as usize;
        if (thread.z | block.y | block.z != 0) | (row >= self.rows()) {
            return None;
        }
        let start = unsafe { self.start.add(row * self.columns()) };
        let (next, step) = (thread.x as usize, threads.x as usize);
        Some((
            row,
            Elements {
                start,
                next,
                step,
                end: self.columns(),
                buffer: PhantomData,
            },
        ))
    }
}

impl<'a, T, const W: usize, const H: usize> Out<'a, T, Tiles<W, H>> {
    /// The column and the row of the first element of this thread's patch, which may be past an edge.
    #[inline(always)]
    pub fn origin(&self) -> (usize, usize) {
        // A grid has under 2^42 threads along an axis, so these cannot overflow.
        const { assert!(W < 1 << 20 && H < 1 << 20, "a thread's patch is too large") };
        let y = block_idx().y * block_dim().y + thread_idx().y;
        (global_index() * W, y as usize * H)
    }

    /// Calls `visit` with the column and the row within the patch of each of this thread's
    /// elements, and the element. It leaves out those that are past an edge of the matrix.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn for_each(self, mut visit: impl FnMut(usize, usize, &'a mut T)) {
        let (left, top) = self.origin();
        let (columns, rows) = (self.columns(), self.rows());
        // Most patches are whole, and need one test.
        let is_whole = left + W <= columns && top + H <= rows;
        for y in 0..H {
            for x in 0..W {
                if is_whole || (left + x < columns && top + y < rows) {
                    visit(x, y, unsafe { self.own((top + y) * columns + left + x) });
                }
            }
        }
    }
}

impl<'a, T> Out<'a, T, Tiles> {
    /// This thread's column and row in the grid and the element there, unless that is past an edge.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn element(self) -> Option<((usize, usize), &'a mut T)> {
        let (x, y) = self.origin();
        match (x < self.columns()) & (y < self.rows()) {
            true => Some((
                (x, y),
                not_null(unsafe { self.own(y * self.columns() + x) }),
            )),
            false => None,
        }
    }
}
