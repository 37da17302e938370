//! The host's values and buffers, as a kernel's parameters.

use super::Launch;
use crate::fp8::{F8E4M3, F8E4M3x2, F8E5M2, F8E5M2x2};
use crate::out::Partition;
use crate::vector::{Aligned, F32x2, F32x4, F64x2, I32x2, I32x4, U8x4, U32x2, U32x4, U64x2};
use crate::{Bf16, Bf16x2, Dim3, Error, F16, F16x2};
use core::{alloc::Layout, ffi::c_void};
use cudarc::driver::{DevicePtr, DevicePtrMut, DeviceRepr, SyncOnDrop, ValidAsZeroBits};
use std::format;

/// A slice, or an `Out`. The driver reads only as much as the parameter has, so it serves for a pointer too.
#[repr(C)]
pub struct Buffer<Extent = usize> {
    pub(super) address: u64,
    pub(super) extent: Extent,
}

/// Where the driver finds an argument, or null if it has no size.
#[inline(always)]
pub fn address_of<T>(argument: &T) -> *mut c_void {
    match size_of::<T>() {
        0 => core::ptr::null_mut(),
        _ => core::ptr::from_ref(argument).cast_mut().cast(),
    }
}

// The user's crate compiles what is generic after every edit. So each of these is compiled once
// there, and not once for each kernel, and the rest is compiled here.
impl<'a> Launch<'a> {
    /// Takes a buffer that the kernel reads, after any other stream's writes.
    #[inline(never)]
    pub fn read<T>(&mut self, at: usize, buffer: &'a impl DevicePtr<T>) -> Result<Buffer, Error> {
        let (len, stream) = (buffer.len(), self.stream);
        self.lend(at, Layout::new::<T>(), len, buffer.device_ptr(stream))
    }

    /// Takes a buffer that the kernel writes, after any other stream's use.
    #[inline(never)]
    pub fn write<T>(
        &mut self,
        at: usize,
        buffer: &'a mut impl DevicePtrMut<T>,
    ) -> Result<Buffer, Error> {
        let (len, stream) = (buffer.len(), self.stream);
        self.lend(at, Layout::new::<T>(), len, buffer.device_ptr_mut(stream))
    }

    /// Takes the buffer for an `Out`.
    #[inline(never)]
    pub fn out<T, By: Partition>(
        &mut self,
        at: usize,
        buffer: &'a mut impl DevicePtrMut<T>,
        columns: Option<usize>,
    ) -> Result<Buffer<By::Extent>, Error> {
        let extent = self.run.extent::<By>(at, buffer.len(), columns)?;
        let Buffer { address, .. } = self.write(at, buffer)?;
        Ok(Buffer { address, extent })
    }

    /// Checks the buffer for a reference to one value or an array, which has no length with it.
    pub fn exactly(&self, at: usize, buffer: Buffer, len: usize) -> Result<Buffer, Error> {
        match buffer.extent {
            given if given == len => Ok(buffer),
            given => Err(self.run.refuse(
                at,
                format!("must have a length of {len}, but the buffer's is {given}"),
            )),
        }
    }

    fn lend(
        &mut self,
        at: usize,
        element: Layout,
        len: usize,
        (address, r#use): (u64, SyncOnDrop<'a>),
    ) -> Result<Buffer, Error> {
        self.uses.push(r#use);
        let align = element.align() as u64;
        // cudarc's empty buffers are at null, where no reference may point.
        let address = if len == 0 || element.size() == 0 {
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
        Ok(Buffer {
            address,
            extent: len,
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
