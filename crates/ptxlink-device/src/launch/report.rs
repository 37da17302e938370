//! A kernel's panic, as the host gets it.

use crate::Error;
use cudarc::driver::{DriverError, sys::CUmodule};

pub(super) unsafe fn attach(_: CUmodule) -> Result<(), DriverError> {
    Ok(())
}

pub(super) fn take() -> Option<Error> {
    None
}
