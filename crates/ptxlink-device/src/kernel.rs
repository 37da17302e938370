//! What the host knows of a kernel, and the checks that `launch` and `emulate` share.

use crate::atomic::{Atomic, Number};
use crate::grid::{Shape, Size};
use crate::out::{Extent, Out, Partition};
use crate::{Dim3, Error, ErrorKind, Grid};
use core::{marker::PhantomData, sync::atomic};
use std::{format, string::String};

const MOST_THREADS: u64 = 1024;
const MOST_THREADS_ALONG_Z: u32 = 64;
const MOST_BLOCKS: Dim3 = Dim3 {
    x: i32::MAX as u32,
    y: 65535,
    z: 65535,
};
const MOST_BLOCKS_IN_CLUSTER: u64 = 16;

/// One instance of a kernel, as `#[kernel]` describes it.
pub struct Kernel {
    pub(crate) symbol: &'static str,
    pub(crate) labels: &'static [&'static str],
    #[cfg_attr(not(feature = "cudarc"), expect(dead_code))]
    pub(crate) layouts: &'static [u64],
    block: Option<Dim3>,
    max_threads: Option<Dim3>,
    cluster: Option<Dim3>,
    #[cfg(feature = "cudarc")]
    pub(crate) functions: crate::launch::Functions,
}

/// The instances that a generic kernel lists.
#[diagnostic::on_unimplemented(
    message = "the kernel has no instance for `{Self}`",
    note = "add these arguments to its list, as in #[kernel(for T in [f32, f64])]"
)]
pub trait Instance {
    /// Its description.
    fn kernel() -> &'static Kernel;
}

/// The extent with one to three sides.
pub const fn extent(sides: &[u32]) -> Dim3 {
    match *sides {
        [x] => Dim3 { x, y: 1, z: 1 },
        [x, y] => Dim3 { x, y, z: 1 },
        [x, y, z] => Dim3 { x, y, z },
        _ => panic!("an extent has one to three sides"),
    }
}

pub(crate) fn volume(extent: Dim3) -> u64 {
    (u64::from(extent.x) * u64::from(extent.y)).saturating_mul(extent.z.into())
}

/// An extent as it would be written in `Grid::new`.
pub(crate) fn show(extent: Dim3) -> String {
    match extent {
        Dim3 { x, y: 1, z: 1 } => format!("{x}"),
        Dim3 { x, y, z: 1 } => format!("({x}, {y})"),
        Dim3 { x, y, z } => format!("({x}, {y}, {z})"),
    }
}

impl Kernel {
    #[expect(missing_docs)]
    pub const fn new(
        symbol: &'static str,
        labels: &'static [&'static str],
        layouts: &'static [u64],
        block: Option<Dim3>,
        max_threads: Option<Dim3>,
        cluster: Option<Dim3>,
    ) -> Self {
        Self {
            symbol,
            labels,
            layouts,
            block,
            max_threads,
            cluster,
            #[cfg(feature = "cudarc")]
            functions: crate::launch::Functions::new(),
        }
    }

    /// Works out a grid's shape for this kernel, and checks it against the kernel's bounds and every GPU's.
    pub fn fit(&'static self, grid: Grid) -> Result<Run, Error> {
        match self.shape(grid) {
            Ok(shape) => Ok(Run {
                kernel: self,
                shape,
            }),
            Err(why) => Err(self.refusal(why)),
        }
    }

    #[cold]
    pub(crate) fn refusal(&self, why: String) -> Error {
        Error::new(ErrorKind::Launch, why).in_kernel(self.symbol)
    }

    fn shape(&self, grid: Grid) -> Result<Shape, String> {
        let cluster = match (self.cluster, grid.cluster) {
            (Some(own), Some(given)) if own != given => {
                return Err(format!(
                    "it has `cluster = {}`, but the grid's clusters are of {} blocks",
                    show(own),
                    show(given)
                ));
            }
            (own, given) => own.or(given),
        };
        let group = cluster.unwrap_or(1.into());
        if !(1..=MOST_BLOCKS_IN_CLUSTER).contains(&volume(group)) {
            return Err(format!(
                "a cluster has 1 to {MOST_BLOCKS_IN_CLUSTER} blocks, and cannot have {}",
                show(group)
            ));
        }
        let (blocks, threads) = match grid.size {
            Size::Exact { blocks, threads } => (blocks, threads),
            Size::Covering { x, y } => self.cover(x, y, group)?,
        };
        self.check_threads(threads)?;
        if volume(blocks) == 0 {
            return Err(format!(
                "the grid has {} blocks, and needs at least one: Grid::covering allows for an empty buffer",
                show(blocks)
            ));
        }
        if blocks.x > MOST_BLOCKS.x || blocks.y > MOST_BLOCKS.y || blocks.z > MOST_BLOCKS.z {
            return Err(format!(
                "the grid has {} blocks, and a GPU allows at most {}",
                show(blocks),
                show(MOST_BLOCKS)
            ));
        }
        if cluster.is_some()
            && (blocks.x % group.x) | (blocks.y % group.y) | (blocks.z % group.z) != 0
        {
            return Err(format!(
                "the grid's {} blocks are no whole number of clusters of {}",
                show(blocks),
                show(group)
            ));
        }
        let shared_bytes = u32::try_from(grid.shared_bytes)
            .ok()
            .filter(|&bytes| bytes < 1 << 24);
        let shared_bytes = shared_bytes.ok_or_else(|| {
            format!(
                "no GPU has {} bytes of shared memory for a block",
                grid.shared_bytes
            )
        })?;
        Ok(Shape {
            blocks,
            threads,
            cluster,
            shared_bytes,
            cooperative: grid.cooperative,
        })
    }

    fn cover(&self, x: usize, y: usize, cluster: Dim3) -> Result<(Dim3, Dim3), String> {
        let threads = self.block.unwrap_or_else(|| {
            let most = self.max_threads.map_or(256, volume).clamp(1, 256) as u32;
            let width = if y > 1 { most.min(32) } else { most };
            (width, most / width).into()
        });
        let blocks = |len: usize, threads: u32, group: u32| {
            let blocks = len.div_ceil(threads.max(1) as usize).max(1);
            u32::try_from(blocks).ok()?.checked_next_multiple_of(group)
        };
        match (
            blocks(x, threads.x, cluster.x),
            blocks(y, threads.y, cluster.y),
        ) {
            (Some(x), Some(y)) => Ok(((x, y, cluster.z).into(), threads)),
            _ => Err(format!(
                "no grid has {x} by {y} threads: launch fewer, with a loop over `grid_stride`"
            )),
        }
    }

    fn check_threads(&self, threads: Dim3) -> Result<(), String> {
        let bound = match (self.block, self.max_threads) {
            (Some(block), _) if block != threads => format!("it has `block = {}`", show(block)),
            (_, Some(most)) if volume(threads) > volume(most) => {
                format!("it has `max_threads = {}`", show(most))
            }
            _ if !(1..=MOST_THREADS).contains(&volume(threads)) => {
                format!("a block has 1 to {MOST_THREADS} threads")
            }
            _ if threads.z > MOST_THREADS_ALONG_Z => {
                format!("a block has at most {MOST_THREADS_ALONG_Z} threads along z")
            }
            _ => return Ok(()),
        };
        Err(format!(
            "{bound}, but the grid's blocks have {} threads",
            show(threads)
        ))
    }
}

/// A kernel, with a grid that suits it.
pub struct Run {
    pub(crate) kernel: &'static Kernel,
    pub(crate) shape: Shape,
}

impl Run {
    /// The error for what is wrong with an argument.
    #[cold]
    pub(crate) fn refuse(&self, at: usize, what: String) -> Error {
        self.kernel
            .refusal(format!("`{}` {what}", self.kernel.labels[at]))
    }

    /// The size of an `Out`, if the grid covers it.
    pub(crate) fn extent<By: Partition>(
        &self,
        at: usize,
        len: usize,
        columns: Option<usize>,
    ) -> Result<By::Extent, Error> {
        let covered =
            |extent| By::check(extent, self.shape.blocks, self.shape.threads).map(|()| extent);
        By::Extent::new(len, columns)
            .and_then(covered)
            .map_err(|what| self.refuse(at, what))
    }

    /// Takes the host's buffer for an `Out`.
    pub fn out<'a, T, By: Partition>(
        &self,
        at: usize,
        buffer: &'a mut [T],
        columns: Option<usize>,
    ) -> Result<Lent<'a, T, By>, Error> {
        let extent = self.extent::<By>(at, buffer.len(), columns)?;
        Ok(Lent {
            start: buffer.as_mut_ptr(),
            extent,
            buffer: PhantomData,
        })
    }

    /// Calls `thread` once for each thread of the grid.
    pub fn emulate(&self, thread: &dyn Fn()) -> Result<(), Error> {
        crate::emulate::run(self.kernel.symbol, &self.shape, thread)
    }
}

/// A buffer of the host's, which the emulated threads share out.
pub struct Lent<'a, T, By: Partition> {
    start: *mut T,
    extent: By::Extent,
    buffer: PhantomData<&'a mut [T]>,
}

impl<T, By: Partition> Lent<'_, T, By> {
    /// # Safety
    /// Each thread may call this once.
    #[inline(always)]
    pub unsafe fn for_thread(&self) -> Out<'_, T, By> {
        unsafe { Out::new(self.start, self.extent) }
    }
}

/// Atomics that the host can lend as numbers.
///
/// # Safety
/// The two types must have the same layout and the same values.
pub unsafe trait Atomics {
    /// What they hold.
    type Numbers: ?Sized;

    /// Views the numbers as atomics.
    fn share(numbers: &mut Self::Numbers) -> &Self;
}

macro_rules! atomics {
    ($([$($generics:tt)*] $atomic:ty: $numbers:ty;)*) => {$(
        unsafe impl<$($generics)*> Atomics for $atomic {
            type Numbers = $numbers;

            fn share(numbers: &mut Self::Numbers) -> &Self {
                unsafe { &*(core::ptr::from_mut(numbers) as *const Self) }
            }
        }
    )*};
}

atomics! {
    [T: Number] Atomic<T>: T;
    [A: Atomics<Numbers: Sized>] [A]: [A::Numbers];
    [A: Atomics<Numbers: Sized>, const N: usize] [A; N]: [A::Numbers; N];
    [] atomic::AtomicBool: bool;
    [] atomic::AtomicI8: i8;
    [] atomic::AtomicU8: u8;
    [] atomic::AtomicI16: i16;
    [] atomic::AtomicU16: u16;
    [] atomic::AtomicI32: i32;
    [] atomic::AtomicU32: u32;
    [] atomic::AtomicI64: i64;
    [] atomic::AtomicU64: u64;
    [] atomic::AtomicIsize: isize;
    [] atomic::AtomicUsize: usize;
}
