//! A kernel in one context, and the driver's calls that start it.

use super::{context::Context, module::Image};
use crate::grid::Shape;
use crate::kernel::{Kernel, show, volume};
use crate::{Error, ErrorKind};
use core::{ffi::c_void, mem, ptr};
use cudarc::driver::sys::{
    self, CUdevice_attribute as Device, CUfunction_attribute as Attribute, CUresult,
};
use cudarc::driver::{CudaContext, CudaStream, DriverError, result};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, PoisonError, RwLock, Weak};
use std::{format, string::String, vec::Vec};

/// A kernel's function in each context that has launched it.
pub(crate) struct Functions(RwLock<Vec<Arc<Function>>>);

pub(super) struct Function {
    /// This also keeps another context from being given the same address.
    context: Weak<CudaContext>,
    loaded: Arc<Context>,
    handle: sys::CUfunction,
    is_cooperative: bool,
    /// Whether it may have all the shared memory that there is.
    is_widened: AtomicBool,
}

// SAFETY: the driver's handles may be used on any thread.
unsafe impl Send for Function {}
unsafe impl Sync for Function {}

impl Functions {
    pub const fn new() -> Self {
        Self(RwLock::new(Vec::new()))
    }

    /// # Safety
    /// `image` must be the build crate's, and the context current.
    #[inline]
    pub(super) unsafe fn get(
        kernel: &Kernel,
        image: *const Image,
        context: &Arc<CudaContext>,
    ) -> Result<Arc<Function>, Error> {
        let all = &kernel.functions.0;
        let is_here = |function: &&Arc<Function>| function.context.as_ptr() == Arc::as_ptr(context);
        if let Some(function) = all
            .read()
            .unwrap_or_else(PoisonError::into_inner)
            .iter()
            .find(is_here)
        {
            return Ok(function.clone());
        }
        let function = Arc::new(unsafe { Function::load(kernel, image, context) }?);
        let mut all = all.write().unwrap_or_else(PoisonError::into_inner);
        all.retain(|function| function.context.strong_count() > 0);
        all.push(function.clone());
        Ok(function)
    }
}

impl Function {
    #[cold]
    unsafe fn load(
        kernel: &Kernel,
        image: *const Image,
        context: &Arc<CudaContext>,
    ) -> Result<Self, Error> {
        let loaded = Context::of(context);
        let module = unsafe { loaded.module(image, context) }?;
        let (name, flags) = module.find(kernel.symbol, kernel.labels, kernel.layouts)?;
        let handle = unsafe { result::module::get_function(module.handle, name) }?;
        Ok(Self {
            context: Arc::downgrade(context),
            loaded,
            handle,
            is_cooperative: flags == "cooperative",
            is_widened: AtomicBool::new(false),
        })
    }

    /// Asks for what a function has only on request: over 48 KiB of shared memory, and clusters of over 8 blocks.
    fn allow(&self, shape: &Shape, context: &CudaContext) -> Result<(), DriverError> {
        if shape.shared_bytes > 0 && !self.is_widened.load(Ordering::Acquire) {
            self.set(
                Attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                self.room(context)?,
            )?;
            self.is_widened.store(true, Ordering::Release);
        }
        match shape.cluster.map(volume) {
            Some(9..) => self.set(
                Attribute::CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED,
                1,
            ),
            _ => Ok(()),
        }
    }

    fn get(&self, attribute: Attribute) -> Result<i32, DriverError> {
        unsafe { result::function::get_function_attribute(self.handle, attribute) }
    }

    fn set(&self, attribute: Attribute, value: i32) -> Result<(), DriverError> {
        unsafe { result::function::set_function_attribute(self.handle, attribute, value) }
    }

    /// The most dynamic shared memory that a block can have.
    fn room(&self, context: &CudaContext) -> Result<i32, DriverError> {
        let most =
            context.attribute(Device::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?;
        Ok(most - self.get(Attribute::CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)?)
    }

    /// # Safety
    /// The arguments must be the kernel's, and the stream's context current.
    pub unsafe fn launch(
        &self,
        shape: &Shape,
        stream: &CudaStream,
        arguments: &mut [*mut c_void],
    ) -> Result<(), Error> {
        // SAFETY: these are C structs of numbers, and no attribute but those that are filled in is read.
        let mut attributes: [sys::CUlaunchAttribute; 2] = unsafe { mem::zeroed() };
        let mut count = 0;
        if shape.cooperative || self.is_cooperative {
            attributes[count].id = sys::CUlaunchAttributeID::CU_LAUNCH_ATTRIBUTE_COOPERATIVE;
            attributes[count].value.cooperative = 1;
            count += 1;
        }
        if let Some(cluster) = shape.cluster {
            attributes[count].id = sys::CUlaunchAttributeID::CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
            let value = &mut attributes[count].value;
            (value.clusterDim.x, value.clusterDim.y, value.clusterDim.z) =
                (cluster.x, cluster.y, cluster.z);
            count += 1;
        }
        let config = sys::CUlaunchConfig {
            gridDimX: shape.blocks.x,
            gridDimY: shape.blocks.y,
            gridDimZ: shape.blocks.z,
            blockDimX: shape.threads.x,
            blockDimY: shape.threads.y,
            blockDimZ: shape.threads.z,
            sharedMemBytes: shape.shared_bytes,
            hStream: stream.cu_stream(),
            attrs: attributes.as_mut_ptr(),
            numAttrs: count as u32,
        };
        let _constants = self.loaded.hold_constants();
        let start = |()| {
            unsafe {
                sys::cuLaunchKernelEx(
                    &config,
                    self.handle,
                    arguments.as_mut_ptr(),
                    ptr::null_mut(),
                )
            }
            .result()
        };
        self.allow(shape, stream.context())
            .and_then(start)
            .map_err(|error| match self.explain(error, shape, stream.context()) {
                Ok(Some(why)) => Error::new(ErrorKind::Launch, why),
                _ => error.into(),
            })
    }

    /// Finds the limit of this GPU's that a launch broke, which the driver does not name.
    #[cold]
    fn explain(
        &self,
        error: DriverError,
        shape: &Shape,
        context: &CudaContext,
    ) -> Result<Option<String>, DriverError> {
        let (threads, bytes) = (volume(shape.threads) as i32, shape.shared_bytes);
        let (most, room) = (
            self.get(Attribute::CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?,
            self.room(context)?,
        );
        Ok(Some(match (error.0, shape.cluster) {
            _ if threads > most => format!(
                "a thread needs {} registers, so a block can have at most {most} threads, and not {threads}: launch fewer, or give the kernel `max_threads = {threads}`",
                self.get(Attribute::CU_FUNC_ATTRIBUTE_NUM_REGS)?
            ),
            _ if bytes as i32 > room => format!(
                "a block can have at most {room} bytes of dynamic shared memory on this GPU, and not {bytes}"
            ),
            (CUresult::CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE, _) => {
                let each = unsafe {
                    result::occupancy::max_active_block_per_multiprocessor(
                        self.handle,
                        threads,
                        bytes as usize,
                    )
                }?;
                let all =
                    each * context.attribute(Device::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?;
                format!(
                    "all its blocks must run at once, and this GPU holds at most {all} of them, not {}: launch fewer, with a loop over `grid_stride`",
                    volume(shape.blocks)
                )
            }
            (_, Some(_)) if context.compute_capability()?.0 < 9 => {
                "this GPU has no clusters, which need sm_90".into()
            }
            (CUresult::CUDA_ERROR_INVALID_CLUSTER_SIZE, Some(cluster)) => {
                format!(
                    "this GPU cannot hold a cluster of {} such blocks",
                    show(cluster)
                )
            }
            _ => return Ok(None),
        }))
    }
}
