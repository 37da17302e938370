//! Launches, through cudarc.

mod argument;
mod context;
mod function;
mod module;
mod report;
mod tensor;

pub use argument::address_of;
pub use context::upload;
pub(crate) use function::Functions;
pub use module::Image;

use crate::kernel::{Kernel, Run};
use crate::{Error, ErrorKind, Grid};
use core::ffi::c_void;
use cudarc::driver::{CudaStream, DriverError, SyncOnDrop};
use std::{format, vec::Vec};

/// Waits for a stream's work, and returns a kernel's panic if there was one.
///
/// Any other call of cudarc's that waits, such as a copy to the host, fails too after a panic.
/// Its error becomes the panic's when `?` turns it into an [`Error`].
pub fn synchronize(stream: &CudaStream) -> Result<(), Error> {
    Ok(stream.synchronize()?)
}

impl From<DriverError> for Error {
    /// The first error after a kernel's panic is that panic.
    fn from(error: DriverError) -> Self {
        report::take().unwrap_or_else(|| {
            let meaning = error.error_string().unwrap_or_default().to_string_lossy();
            Self::new(
                ErrorKind::Driver(error.0 as u32),
                format!("{meaning} ({:?})", error.0),
            )
        })
    }
}

/// A launch whose arguments are being gathered.
pub struct Launch<'a> {
    run: Run,
    stream: &'a CudaStream,
    /// When these are dropped, after the launch, cudarc notes each buffer's use.
    uses: Vec<SyncOnDrop<'a>>,
}

impl<'a> Launch<'a> {
    #[expect(missing_docs)]
    pub fn new(kernel: &'static Kernel, grid: Grid, stream: &'a CudaStream) -> Result<Self, Error> {
        let run = kernel.fit(grid)?;
        stream.context().bind_to_thread()?;
        Ok(Self {
            run,
            stream,
            uses: Vec::new(),
        })
    }

    /// Starts the kernel. A null argument is one of no size, which the kernel has no parameter for.
    ///
    /// # Safety
    /// `image` must be the build crate's, and the arguments those of the kernel's description.
    pub unsafe fn start(
        &self,
        image: *const Image,
        arguments: &mut [*mut c_void],
    ) -> Result<(), Error> {
        let mut count = 0;
        for at in 0..arguments.len() {
            arguments[count] = arguments[at];
            count += usize::from(!arguments[at].is_null());
        }
        let Run { kernel, shape } = &self.run;
        let started = unsafe { Functions::get(kernel, image, self.stream.context()) }.and_then(
            |function| unsafe { function.launch(shape, self.stream, &mut arguments[..count]) },
        );
        started.map_err(|error| error.in_kernel(kernel.symbol))
    }
}
