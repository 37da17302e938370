//! A program's image, and the module that it becomes in each context.

use super::{context::Upload, report};
use crate::{Error, ErrorKind, layout};
use cudarc::driver::{CudaContext, result, sys};
use std::{ffi::CString, format, slice};

/// What `ptxlink-build` links into a program: these lengths, the GPU's code, and a table with a
/// line for each kernel and constant, of its name, its layouts and its flags.
#[repr(C)]
pub struct Image {
    code_len: u64,
    table_len: u64,
}

/// An image in one context. The driver unloads it with the context.
#[derive(Clone, Copy)]
pub(super) struct Module {
    pub handle: sys::CUmodule,
    table: &'static str,
}

// SAFETY: the driver's handles may be used on any thread.
unsafe impl Send for Module {}
unsafe impl Sync for Module {}

impl Module {
    /// # Safety
    /// `image` must be the build crate's, and the context current.
    pub unsafe fn load(image: *const Image, context: &CudaContext) -> Result<Self, Error> {
        let (header, code) = unsafe { (image.read(), image.add(1).cast::<u8>()) };
        let table = unsafe { code.add(header.code_len as usize) };
        let table = unsafe { slice::from_raw_parts(table, header.table_len as usize) };
        let handle = match unsafe { result::module::load_data(code.cast()) } {
            Ok(handle) => handle,
            Err(error) => {
                let why = match error.0 {
                    sys::CUresult::CUDA_ERROR_NO_BINARY_FOR_GPU | sys::CUresult::CUDA_ERROR_INVALID_PTX => {
                        let (major, minor) = context.compute_capability()?;
                        format!("its code does not load on this GPU: build with PTXLINK_ARCH=sm_{major}{minor}")
                    }
                    sys::CUresult::CUDA_ERROR_UNSUPPORTED_PTX_VERSION => {
                        "its code is newer than the driver: update the driver, or build with an older CUDA toolkit".into()
                    }
                    _ => return Err(error.into()),
                };
                return Err(Error::new(
                    ErrorKind::Driver(error.0 as u32),
                    format!("{why} ({:?})", error.0),
                ));
            }
        };
        let table = str::from_utf8(table).unwrap_or_default();
        unsafe { report::attach(handle, table) }?;
        Ok(Self { handle, table })
    }

    /// Returns an item's symbol and its flags, if the GPU's compilation has it with these layouts.
    ///
    /// A build checks the layouts where it can. It cannot for a crate that has no build script of its own.
    pub fn find(
        &self,
        symbol: &str,
        labels: &[&str],
        layouts: &[u64],
    ) -> Result<(CString, &'static str), Error> {
        let refuse = |why| Err(Error::new(ErrorKind::Launch, why));
        let line = self.table.lines().find_map(|line| {
            line.strip_prefix(symbol)?
                .strip_prefix(' ')?
                .split_once(' ')
        });
        let (Some((listed, flags)), Ok(name)) = (line, CString::new(symbol)) else {
            return refuse(format!(
                "the GPU's compilation has no `{symbol}`: it must be in the library that build.rs compiles, and under no `cfg` that only the host has, such as `test`"
            ));
        };
        let count = listed.split(':').filter(|&layout| layout != "-").count();
        if count != layouts.len() {
            return refuse(format!(
                "it has {count} parameters on the GPU, and {} on the host: look for a `cfg` on it",
                layouts.len()
            ));
        }
        match (0..layouts.len()).find(|&at| !layout::agrees(Some(listed), at, layouts[at])) {
            None => Ok((name, flags)),
            Some(at) => refuse(format!(
                "`{}` is laid out differently for the host and for the GPU: look in its type for a `cfg`, or a feature that only one of them has, or for two versions of its crate",
                labels[at]
            )),
        }
    }

    /// Sets a constant, if the module has it.
    ///
    /// # Safety
    /// None of the module's kernels may be running, and its context must be current.
    pub unsafe fn set(&self, upload: &Upload, context: &CudaContext) -> Result<(), Error> {
        let Ok((name, _)) = self.find(upload.symbol, &[upload.symbol], &[upload.layout]) else {
            return Ok(());
        };
        let (mut address, mut size) = (0, 0);
        unsafe {
            sys::cuModuleGetGlobal_v2(&mut address, &mut size, self.handle, name.as_ptr())
                .result()?;
            result::memcpy_htod_sync(address, &upload.bytes)?;
        }
        // That copy may return once it is staged.
        Ok(context.synchronize()?)
    }
}
