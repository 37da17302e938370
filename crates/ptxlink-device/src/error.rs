//! What goes wrong in a launch, on a GPU or under `emulate`.

use crate::Dim3;
use std::{boxed::Box, fmt, string::String};

/// Why a kernel did not start, or did not finish.
///
/// It prints as a message for a person, with `{}` and with `{:?}`, so `unwrap` and `main` show it well.
///
/// ```
/// use ptxlink_device::{ErrorKind, prelude::*};
///
/// #[kernel]
/// pub fn copy(from: &[u32], to: Out<u32>) {
///     for (i, to) in to.grid_stride() {
///         *to = from[i];
///     }
/// }
///
/// let error = copy::emulate(Grid::new(1, 4), &[7; 3], &mut [0; 4]).unwrap_err();
/// assert_eq!((error.kind(), error.kernel()), (ErrorKind::Panic, Some("copy")));
/// assert_eq!(error.bounds(), Some((3, 3)));
/// assert_eq!(error.site().unwrap().thread.x, 3);
/// ```
#[derive(Clone, PartialEq, Eq)]
pub struct Error(Box<Details>);

#[derive(Clone, PartialEq, Eq)]
struct Details {
    kind: ErrorKind,
    kernel: Option<String>,
    message: String,
    site: Option<Site>,
    bounds: Option<(usize, usize)>,
}

/// The kinds of [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The grid or an argument does not suit the kernel, so nothing ran.
    Launch,
    /// CUDA's driver failed, with this `CUresult`.
    Driver(u32),
    /// A thread panicked.
    Panic,
    /// Two threads used one place with no barrier between, and one of them wrote it.
    DataRace,
    /// A thread read shared memory that nothing had written.
    UnwrittenShared,
    /// Threads wait at a barrier or a warp's operation that others miss.
    MissedBarrier,
    /// The kernel did something that only a GPU can.
    NeedsGpu,
}

/// Where a kernel went wrong: the line of source, and the thread that ran it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Site {
    /// The source file, as rustc names it.
    pub file: String,
    /// The line, from 1.
    pub line: u32,
    /// The block's position in the grid.
    pub block: Dim3,
    /// The thread's position in its block.
    pub thread: Dim3,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Box::new(Details {
            kind,
            kernel: None,
            message: message.into(),
            site: None,
            bounds: None,
        }))
    }

    pub(crate) fn in_kernel(mut self, kernel: &str) -> Self {
        self.0.kernel.get_or_insert_with(|| kernel.into());
        self
    }

    pub(crate) fn at(mut self, site: Site) -> Self {
        self.0.site = Some(site);
        self
    }

    /// A panic, with the index and the length if its message is that of a failed bounds check.
    pub(crate) fn panic(message: &str) -> Self {
        let numbers = message.strip_prefix("index out of bounds: the len is ");
        let numbers = numbers.and_then(|numbers| numbers.split_once(" but the index is "));
        let mut error = Self::new(ErrorKind::Panic, message);
        error.0.bounds =
            numbers.and_then(|(len, index)| Some((index.parse().ok()?, len.parse().ok()?)));
        error
    }

    /// What went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The kernel's name, if the error is of one kernel.
    pub fn kernel(&self) -> Option<&str> {
        self.0.kernel.as_deref()
    }

    /// The line and the thread, if the kernel had started.
    pub fn site(&self) -> Option<&Site> {
        self.0.site.as_ref()
    }

    /// The index and the length, if the panic is of an index that was out of bounds.
    pub fn bounds(&self) -> Option<(usize, usize)> {
        self.0.bounds
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(kernel) = self.kernel() {
            match self.kind() {
                ErrorKind::Launch | ErrorKind::Driver(_) => write!(f, "cannot launch {kernel}")?,
                ErrorKind::Panic => write!(f, "{kernel} panicked")?,
                _ => write!(f, "{kernel} failed")?,
            }
            if let Some(site) = self.site() {
                let (t, b) = (site.thread, site.block);
                write!(f, " at {}:{}", site.file, site.line)?;
                write!(f, ", in thread ({}, {}, {})", t.x, t.y, t.z)?;
                write!(f, " of block ({}, {}, {})", b.x, b.y, b.z)?;
            }
            f.write_str(": ")?;
        }
        f.write_str(&self.0.message)
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}
