//! A program's image, and the module that it becomes in each context.

use super::report;
use crate::{Error, ErrorKind, layout};
use cudarc::driver::{CudaContext, CudaStream, result, sys};
use std::ffi::CString;
use std::sync::{Arc, Mutex, PoisonError, RwLock, RwLockReadGuard, Weak};
use std::{format, slice, vec, vec::Vec};

/// What `ptxlink-build` links into a program: these lengths, the GPU's code, and a table with a
/// line for each kernel and constant, of its name, its layouts and its flags.
#[repr(C)]
pub struct Image {
    code_len: u64,
    table_len: u64,
}

/// An image in one context. The driver unloads it with the context.
pub(super) struct Module {
    pub handle: sys::CUmodule,
    table: &'static str,
    /// Held to read by a launch, and to write by a change of a constant.
    constants: RwLock<()>,
}

// SAFETY: the driver's handles may be used on any thread.
unsafe impl Send for Module {}
unsafe impl Sync for Module {}

struct Loaded {
    image: usize,
    /// cudarc makes a new value each time that it is asked for a GPU's primary context.
    contexts: Vec<Weak<CudaContext>>,
    module: Arc<Module>,
}

static LOADED: Mutex<Vec<Loaded>> = Mutex::new(Vec::new());

impl Module {
    /// Loads the image, unless the context, which must be current, has it.
    ///
    /// # Safety
    /// `image` must be the build crate's.
    pub unsafe fn get(image: *const Image, context: &Arc<CudaContext>) -> Result<Arc<Self>, Error> {
        let mut all = LOADED.lock().unwrap_or_else(PoisonError::into_inner);
        all.retain_mut(|loaded| {
            loaded.contexts.retain(|context| context.strong_count() > 0);
            !loaded.contexts.is_empty()
        });
        let own = Arc::downgrade(context);
        let is_same =
            |other: &Weak<CudaContext>| other.upgrade().is_some_and(|other| other == *context);
        if let Some(loaded) = all
            .iter_mut()
            .find(|l| l.image == image.addr() && l.contexts.iter().any(is_same))
        {
            if !loaded.contexts.iter().any(|other| other.ptr_eq(&own)) {
                loaded.contexts.push(own);
            }
            return Ok(loaded.module.clone());
        }
        let module = Arc::new(unsafe { Self::load(image, context) }?);
        all.push(Loaded {
            image: image.addr(),
            contexts: vec![own],
            module: module.clone(),
        });
        Ok(module)
    }

    unsafe fn load(image: *const Image, context: &CudaContext) -> Result<Self, Error> {
        let (code, table) = unsafe {
            let (
                code,
                Image {
                    code_len,
                    table_len,
                },
            ) = (image.add(1).cast::<u8>(), image.read());
            (
                code,
                slice::from_raw_parts(code.add(code_len as usize), table_len as usize),
            )
        };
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
        Ok(Self {
            handle,
            table,
            constants: RwLock::new(()),
        })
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
                "`{}` is laid out differently for the host and for the GPU: look in its type for a `cfg`, or a feature that only one of them has",
                labels[at]
            )),
        }
    }

    /// Keeps the constants as they are until a kernel has been started.
    #[inline]
    pub fn hold_constants(&self) -> RwLockReadGuard<'_, ()> {
        self.constants
            .read()
            .unwrap_or_else(PoisonError::into_inner)
    }
}

/// Sets a constant, at a time when no kernel that could read it is running.
///
/// # Safety
/// `image` must be the build crate's, and `layout` that of `T`.
pub unsafe fn upload<T>(
    image: *const Image,
    stream: &CudaStream,
    symbol: &str,
    layout: u64,
    value: &T,
) -> Result<(), Error> {
    let context = stream.context();
    context.bind_to_thread()?;
    let module = unsafe { Module::get(image, context) }?;
    let (name, _) = module.find(symbol, &[symbol], &[layout])?;
    let _alone = module
        .constants
        .write()
        .unwrap_or_else(PoisonError::into_inner);
    let (mut address, mut size) = (0, 0);
    context.synchronize()?;
    unsafe {
        sys::cuModuleGetGlobal_v2(&mut address, &mut size, module.handle, name.as_ptr())
            .result()?;
        result::memcpy_htod_sync(address, slice::from_ref(value))?;
    }
    // That copy may return once it is staged.
    Ok(context.synchronize()?)
}
