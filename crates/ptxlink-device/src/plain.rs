//! Plain data: what may pass between the host and the GPU, and between threads.

use crate::fp8::{F8E4M3, F8E4M3x2, F8E5M2, F8E5M2x2};
use crate::vector::{Aligned, F32x2, F32x4, F64x2, I32x2, I32x4, U8x4, U32x2, U32x4, U64x2};
use crate::{Bf16, Bf16x2, Dim3, F16, F16x2, layout};
use core::{marker::PhantomData, mem::offset_of};

/// A type that holds no pointer, and means the same on the host and on the GPU.
///
/// A safe kernel's arguments, what it keeps in [`Shared`](crate::Shared) memory and what it
/// shuffles are all plain. Numbers are, and so are `bool`, `char`, the vectors, and arrays and tuples
/// of plain types. Derive it for a struct with `#[repr(C)]`, or an enum with a `repr` such as `u32`.
/// It may have any alignment. The derive also lets cudarc keep the type in a buffer.
///
/// ```
/// use ptxlink_device::prelude::*;
///
/// #[derive(Clone, Copy, Plain)]
/// #[repr(C)]
/// pub struct Body {
///     pub position: [f32; 3],
///     pub mass: f32,
/// }
///
/// #[kernel]
/// pub fn lift(height: f32, bodies: Out<Body>) {
///     for (_, body) in bodies.grid_stride() {
///         body.position[2] += height;
///     }
/// }
///
/// let mut bodies = [Body { position: [0.0; 3], mass: 1.0 }];
/// lift::emulate(Grid::new(1, 1), 2.0, &mut bodies).unwrap();
/// assert_eq!(bodies[0].position, [0.0, 0.0, 2.0]);
/// ```
///
/// # Safety
/// To implement it by hand, as for a wrapper of another crate's type, every pattern of bits must
/// be a value of the type, and safe code must not be able to use one as an address.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not plain data, so it cannot pass to the GPU or between its threads",
    note = "for a type of your own, add `#[derive(Clone, Copy, Plain)]` and `#[repr(C)]`",
    note = "the GPU cannot follow a pointer, a `Vec` or a `String` of the host's: pass a slice as a parameter of its own"
)]
pub unsafe trait Plain: Copy + 'static {
    /// A hash of all that two compilations must agree on.
    #[doc(hidden)]
    const LAYOUT: u64 = layout::of::<Self>(&[]);

    /// Set only if the type has no padding.
    #[doc(hidden)]
    const IS_DENSE: bool = false;

    /// Turns any initialised bytes into a value, and leaves a value as it is. `place` may be unaligned.
    #[doc(hidden)]
    #[inline(always)]
    unsafe fn validate(place: *mut Self) {
        let _ = place;
    }
}

/// Validates the next field of a C struct, and moves `offset` past it.
///
/// # Safety
/// The field must lie in initialised memory that may be written.
#[inline(always)]
pub unsafe fn validate_field<F: Plain>(base: *mut u8, offset: &mut usize) {
    let start = offset.next_multiple_of(align_of::<F>());
    *offset = start + size_of::<F>();
    unsafe { F::validate(base.add(start).cast()) }
}

macro_rules! dense {
    ($($type:ident)*) => {$(
        unsafe impl Plain for $type {
            const LAYOUT: u64 = layout::of::<Self>(&[layout::text(stringify!($type))]);
            const IS_DENSE: bool = true;
        }
    )*};
}

dense!(u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize f32 f64);
dense!(F16 F16x2 Bf16 Bf16x2 F32x2 F32x4 F64x2 I32x2 I32x4 U8x4 U32x2 U32x4 U64x2);
dense!(F8E4M3 F8E4M3x2 F8E5M2 F8E5M2x2);

// Rust may order its three numbers as it likes.
unsafe impl Plain for Dim3 {
    const LAYOUT: u64 =
        layout::of::<Self>(&[offset_of!(Self, x) as u64, offset_of!(Self, y) as u64]);
}

unsafe impl Plain for bool {
    const LAYOUT: u64 = layout::text("bool");
    const IS_DENSE: bool = true;

    #[inline(always)]
    unsafe fn validate(place: *mut Self) {
        unsafe { *place.cast::<u8>() &= 1 }
    }
}

unsafe impl Plain for char {
    const LAYOUT: u64 = layout::text("char");
    const IS_DENSE: bool = true;

    #[inline(always)]
    unsafe fn validate(place: *mut Self) {
        let bits = unsafe { place.cast::<u32>().read_unaligned() };
        unsafe {
            place.write_unaligned(Self::from_u32(bits).unwrap_or(Self::REPLACEMENT_CHARACTER))
        }
    }
}

unsafe impl Plain for () {}

unsafe impl<T: ?Sized + 'static> Plain for PhantomData<T> {}

unsafe impl<T: Plain, const N: usize> Plain for [T; N] {
    const LAYOUT: u64 = layout::mix(&[N as u64, T::LAYOUT]);
    const IS_DENSE: bool = T::IS_DENSE;

    #[inline(always)]
    unsafe fn validate(place: *mut Self) {
        for i in 0..N {
            unsafe { T::validate(place.cast::<T>().add(i)) }
        }
    }
}

unsafe impl<T: Plain> Plain for Aligned<T> {
    const LAYOUT: u64 = layout::of::<Self>(&[T::LAYOUT]);
    const IS_DENSE: bool = T::IS_DENSE && size_of::<Self>() == size_of::<T>();

    #[inline(always)]
    unsafe fn validate(place: *mut Self) {
        unsafe { T::validate(place.cast()) }
    }
}

macro_rules! tuples {
    ($(($($type:ident $at:tt),*))*) => {$(
        unsafe impl<$($type: Plain),*> Plain for ($($type,)*) {
            const LAYOUT: u64 = layout::of::<Self>(&[$(offset_of!(Self, $at) as u64, $type::LAYOUT),*]);
            const IS_DENSE: bool = $($type::IS_DENSE &&)* size_of::<Self>() == 0 $(+ size_of::<$type>())*;

            #[inline(always)]
            unsafe fn validate(place: *mut Self) {
                unsafe { $($type::validate(&raw mut (*place).$at);)* }
            }
        }
    )*};
}

tuples!((A 0) (A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3) (A 0, B 1, C 2, D 3, E 4) (A 0, B 1, C 2, D 3, E 4, F 5));
