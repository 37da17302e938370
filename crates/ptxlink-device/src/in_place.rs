//! Parameters that a kernel reads where the launch put them.
//!
//! rustc cannot pass a value that is aligned to over 16 bytes. So the kernel is compiled to take its
//! address, and the linker changes the parameter to the value itself.

/// Asks for that, of a parameter of the kernel that this is inlined into.
#[inline(always)]
pub fn param_in_place<T>(parameter: *const T) {
    unsafe extern "C" {
        safe fn __ptxlink_param_in_place(parameter: *const u8, size: usize, align: usize);
    }
    __ptxlink_param_in_place(
        parameter as *const u8,
        const { size_of::<T>() },
        const { align_of::<T>() },
    );
}

/// Picks how a value is passed, by whether it is aligned to over 16 bytes.
pub enum Passing<const IN_PLACE: bool> {}

#[expect(missing_docs)]
pub trait Pass<T> {
    /// The type of the parameter.
    type As;

    /// # Safety
    /// It must be a kernel's parameter, and be taken once.
    unsafe fn take(parameter: Self::As) -> T;
}

impl<T> Pass<T> for Passing<false> {
    type As = T;

    #[inline(always)]
    unsafe fn take(parameter: T) -> T {
        parameter
    }
}

/// Only a launch can make one, so no other code can call the kernel with a wrong address.
#[repr(transparent)]
pub struct InPlace<T>(*const T);

impl<T> Pass<T> for Passing<true> {
    type As = InPlace<T>;

    #[inline(always)]
    unsafe fn take(parameter: InPlace<T>) -> T {
        const {
            assert!(
                size_of::<T>() > 0,
                "a kernel's parameter that has no size cannot be aligned to over 16 bytes"
            )
        };
        param_in_place(parameter.0);
        unsafe { parameter.0.read() }
    }
}
