//! The host's values and buffers, as a kernel's parameters.

use super::Launch;
use crate::fp8::{F8E4M3, F8E4M3x2, F8E5M2, F8E5M2x2};
use crate::out::Partition;
use crate::vector::{Aligned, F32x2, F32x4, F64x2, I32x2, I32x4, U8x4, U32x2, U32x4, U64x2};
use crate::{Bf16, Bf16x2, Dim3, Error, F16, F16x2};
use core::ffi::c_void;
use cudarc::driver::{DevicePtr, DevicePtrMut, DeviceRepr, SyncOnDrop, ValidAsZeroBits};
use std::format;

/// A parameter's value. When it is dropped, after the launch, cudarc notes the buffer's use.
pub struct Argument<'a, T> {
    pub(super) value: T,
    pub(super) _use: Option<SyncOnDrop<'a>>,
}

/// A slice, or an `Out`. The driver reads only as much as the parameter has, so it serves for a pointer too.
#[repr(C)]
pub struct Buffer<Extent = usize> {
    pub(super) address: u64,
    pub(super) extent: Extent,
}

impl<T> Argument<'_, T> {
    /// One that is no buffer.
    #[inline]
    pub fn value(value: T) -> Self {
        Self { value, _use: None }
    }

    /// Where the driver finds it, or null if it has no size.
    #[inline]
    pub fn address(&self) -> *mut c_void {
        match size_of::<T>() {
            0 => core::ptr::null_mut(),
            _ => (&raw const self.value).cast_mut().cast(),
        }
    }
}

impl<'a> Launch<'a> {
    /// Takes a buffer that the kernel reads, after any other stream's writes.
    #[inline]
    pub fn read<T>(
        &self,
        at: usize,
        buffer: &'a impl DevicePtr<T>,
    ) -> Result<Argument<'a, Buffer>, Error> {
        self.lend::<T, _>(
            at,
            buffer.len(),
            buffer.len(),
            buffer.device_ptr(self.stream),
        )
    }

    /// Takes a buffer that the kernel writes, after any other stream's use.
    #[inline]
    pub fn write<T>(
        &self,
        at: usize,
        buffer: &'a mut impl DevicePtrMut<T>,
    ) -> Result<Argument<'a, Buffer>, Error> {
        self.lend::<T, _>(
            at,
            buffer.len(),
            buffer.len(),
            buffer.device_ptr_mut(self.stream),
        )
    }

    /// Takes the buffer for an `Out`.
    #[inline]
    pub fn out<T, By: Partition>(
        &self,
        at: usize,
        buffer: &'a mut impl DevicePtrMut<T>,
        columns: Option<usize>,
    ) -> Result<Argument<'a, Buffer<By::Extent>>, Error> {
        let extent = self.run.extent::<By>(at, buffer.len(), columns)?;
        self.lend::<T, _>(at, buffer.len(), extent, buffer.device_ptr_mut(self.stream))
    }

    /// Checks the buffer for a reference to one value or an array, which has no length with it.
    #[inline]
    pub fn exactly(
        &self,
        at: usize,
        buffer: Argument<'a, Buffer>,
        len: usize,
    ) -> Result<Argument<'a, Buffer>, Error> {
        match buffer.value.extent {
            given if given == len => Ok(buffer),
            given => Err(self.run.refuse(
                at,
                format!("must have a length of {len}, but the buffer's is {given}"),
            )),
        }
    }

    #[inline]
    fn lend<T, Extent>(
        &self,
        at: usize,
        len: usize,
        extent: Extent,
        (address, r#use): (u64, SyncOnDrop<'a>),
    ) -> Result<Argument<'a, Buffer<Extent>>, Error> {
        let align = align_of::<T>() as u64;
        // cudarc's empty buffers are at null, where no reference may point.
        let address = if len == 0 || size_of::<T>() == 0 {
            align
        } else {
            address
        };
        if !address.is_multiple_of(align) {
            return Err(self.run.refuse(
                at,
                format!("is at {address:#x}, but its elements must be aligned to {align} bytes"),
            ));
        }
        Ok(Argument {
            value: Buffer { address, extent },
            _use: Some(r#use),
        })
    }
}

macro_rules! storable {
    ($($type:ty),*) => {$(
        unsafe impl DeviceRepr for $type {}
        unsafe impl ValidAsZeroBits for $type {}
    )*};
}

storable!(F16, F16x2, Bf16, Bf16x2, Dim3);
storable!(F8E4M3, F8E4M3x2, F8E5M2, F8E5M2x2);
storable!(F32x2, F32x4, F64x2, I32x2, I32x4, U8x4, U32x2, U32x4, U64x2);

unsafe impl<T: DeviceRepr> DeviceRepr for Aligned<T> {}
unsafe impl<T: ValidAsZeroBits> ValidAsZeroBits for Aligned<T> {}
