//! What the macros' output uses. None of it is for users.

pub use crate::__ptxlink_with_cudarc as with_cudarc;
pub use crate::plain::validate_field;
pub use crate::shared::shared_instance;
pub use crate::tensor::Map;
pub use ptxlink_device_macros::{declare_constant, declare_shared, expand_ptx};

pub mod assembly {
    pub use crate::assembly::*;
}

#[cfg(target_arch = "nvptx64")]
pub use crate::in_place::{Pass, Passing, param_in_place};

/// A generic kernel's arguments: a tuple of `*const T` for a type, and `Const` for a constant. The linker knows both names.
#[cfg(target_arch = "nvptx64")]
pub struct Arguments<T>(pub core::marker::PhantomData<T>);

#[cfg(target_arch = "nvptx64")]
#[expect(missing_docs)]
pub struct Const<const N: i128>;

pub mod layout {
    pub use crate::layout::*;
}

#[cfg(not(target_arch = "nvptx64"))]
pub use crate::{
    constant::host::emulate_constant,
    kernel::{Atomics, Instance, Kernel, extent},
    shared::SharedKey,
};

#[cfg(all(feature = "cudarc", not(target_arch = "nvptx64")))]
pub use {
    crate::launch::{Image, Launch, address_of, upload},
    cudarc::driver::{CudaStream, DevicePtr, DevicePtrMut, DeviceRepr, ValidAsZeroBits},
};

/// Keeps its items if this crate has cudarc. A `cfg` in a macro's output would ask of the user's crate.
#[cfg(all(feature = "cudarc", not(target_arch = "nvptx64")))]
#[doc(hidden)]
#[macro_export]
macro_rules! __ptxlink_with_cudarc {
    ($($items:tt)*) => { $($items)* };
}

#[cfg(not(all(feature = "cudarc", not(target_arch = "nvptx64"))))]
#[doc(hidden)]
#[macro_export]
macro_rules! __ptxlink_with_cudarc {
    ($($items:tt)*) => {};
}
