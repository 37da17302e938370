//! What has been loaded in each of the driver's contexts, and the constants that have been set there.

use super::module::{Image, Module};
use crate::{Error, sync::lock};
use core::{mem::MaybeUninit, slice};
use cudarc::driver::{CudaContext, CudaStream};
use std::sync::{Arc, Mutex, PoisonError, RwLock, RwLockReadGuard, Weak};
use std::{boxed::Box, vec, vec::Vec};

#[derive(Default)]
pub(super) struct Context {
    contents: Mutex<Contents>,
    /// Held to read by a launch, and to write by a change of a constant.
    constants: RwLock<()>,
}

#[derive(Default)]
struct Contents {
    /// Each with its image's address.
    modules: Vec<(usize, Module)>,
    uploads: Vec<Upload>,
}

/// A constant's value. Several images may have the constant, and some may be loaded later.
pub(super) struct Upload {
    pub symbol: &'static str,
    /// It covers the package too, and so tells this constant from another package's of the same name.
    pub layout: u64,
    pub bytes: Box<[MaybeUninit<u8>]>,
}

/// cudarc makes a new handle each time that it is asked for a GPU's primary context.
type Handles = Vec<Weak<CudaContext>>;

static CONTEXTS: Mutex<Vec<(Handles, Arc<Context>)>> = Mutex::new(Vec::new());

impl Context {
    pub fn of(handle: &Arc<CudaContext>) -> Arc<Self> {
        let mut all = lock(&CONTEXTS);
        all.retain_mut(|(handles, _)| {
            handles.retain(|other| other.strong_count() > 0);
            !handles.is_empty()
        });
        let own = Arc::downgrade(handle);
        let is_same = |other: &Weak<_>| other.upgrade().is_some_and(|other| other == *handle);
        if let Some((handles, context)) = all.iter_mut().find(|(all, _)| all.iter().any(is_same)) {
            if !handles.iter().any(|other| other.ptr_eq(&own)) {
                handles.push(own);
            }
            return context.clone();
        }
        let context = Arc::<Self>::default();
        all.push((vec![own], context.clone()));
        context
    }

    /// Loads an image, unless it is loaded.
    ///
    /// # Safety
    /// `image` must be the build crate's, and `handle` this context's, which must be current.
    pub unsafe fn module(
        &self,
        image: *const Image,
        handle: &CudaContext,
    ) -> Result<Module, Error> {
        let mut contents = lock(&self.contents);
        if let Some(&(_, module)) = contents.modules.iter().find(|(at, _)| *at == image.addr()) {
            return Ok(module);
        }
        let module = unsafe { Module::load(image, handle) }?;
        for upload in &contents.uploads {
            unsafe { module.set(upload, handle) }?;
        }
        contents.modules.push((image.addr(), module));
        Ok(module)
    }

    /// Keeps the constants as they are until a kernel has been started.
    #[inline]
    pub fn hold_constants(&self) -> RwLockReadGuard<'_, ()> {
        self.constants
            .read()
            .unwrap_or_else(PoisonError::into_inner)
    }
}

/// Sets a constant in every image that has it, at a time when no kernel is running.
///
/// # Safety
/// `image` must be the build crate's, and `layout` that of `T`.
pub unsafe fn upload<T>(
    image: *const Image,
    stream: &CudaStream,
    symbol: &'static str,
    layout: u64,
    value: &T,
) -> Result<(), Error> {
    let (handle, context) = (stream.context(), Context::of(stream.context()));
    handle.bind_to_thread()?;
    unsafe { context.module(image, handle) }?.find(symbol, &[symbol], &[layout])?;
    let bytes = unsafe { slice::from_raw_parts((&raw const *value).cast(), size_of::<T>()) }.into();
    let upload = Upload {
        symbol,
        layout,
        bytes,
    };

    let mut contents = lock(&context.contents);
    let _alone = context
        .constants
        .write()
        .unwrap_or_else(PoisonError::into_inner);
    handle.synchronize()?;
    for (_, module) in &contents.modules {
        unsafe { module.set(&upload, handle) }?;
    }
    contents
        .uploads
        .retain(|old| (old.symbol, old.layout) != (symbol, layout));
    contents.uploads.push(upload);
    Ok(())
}
