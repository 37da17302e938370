//! Short vectors that are aligned to their size, so that one instruction loads or stores each.
//!
//! They have the layouts of CUDA's `float4` and its kin. Arithmetic is by element.
//!
//! ```
//! use ptxlink_device::prelude::*;
//!
//! let values = Aligned([1.0, 2.0, 3.0, 4.0, 5.0]);
//! let (vectors, rest) = F32x4::split_slice(&*values).unwrap();
//! assert_eq!((vectors[0] * 2.0).to_array(), [2.0, 4.0, 6.0, 8.0]);
//! assert_eq!(rest, [5.0]);
//! ```

use core::{ops, slice};

/// Any value, aligned to 16 bytes: for example `Aligned<[F16x2; 4]>`. It dereferences to the value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C, align(16))]
pub struct Aligned<T>(pub T);

impl<T> ops::Deref for Aligned<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T> ops::DerefMut for Aligned<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
    }
}

macro_rules! operator {
    ($name:ident, $element:ty, $($field:ident)*: $trait:ident $method:ident $assign:ident $assign_method:ident) => {
        impl ops::$trait for $name {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self { $($field: ops::$trait::$method(self.$field, other.$field)),* }
            }
        }

        impl ops::$trait<$element> for $name {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: $element) -> Self {
                ops::$trait::$method(self, Self::splat(other))
            }
        }

        impl<T> ops::$assign<T> for $name
        where
            Self: ops::$trait<T, Output = Self>,
        {
            #[inline(always)]
            fn $assign_method(&mut self, other: T) {
                *self = ops::$trait::$method(*self, other);
            }
        }
    };
}

macro_rules! vectors {
    ($($name:ident: [$element:ty; $len:literal], $($field:ident)*, align $align:literal, $cuda:literal;)*) => {$(
        #[doc = concat!($len, " `", stringify!($element), "`, aligned to ", $align, " bytes: `", $cuda, "`.")]
        #[derive(Clone, Copy, Debug, Default, PartialEq)]
        #[repr(C, align($align))]
        pub struct $name {
            $(#[doc = concat!("The element ", stringify!($field), ".")] pub $field: $element,)*
        }

        impl $name {
            /// The vector of these elements.
            #[inline(always)]
            pub const fn new($($field: $element),*) -> Self {
                Self { $($field),* }
            }

            /// The vector whose every element is `value`.
            #[inline(always)]
            pub const fn splat(value: $element) -> Self {
                Self { $($field: value),* }
            }

            /// The elements, in order.
            #[inline(always)]
            pub const fn to_array(self) -> [$element; $len] {
                [$(self.$field),*]
            }

            /// Views `elements` as whole vectors and the few left over, if it is aligned for that.
            #[inline(always)]
            pub fn split_slice(elements: &[$element]) -> Option<(&[Self], &[$element])> {
                let (start, (whole, rest)) = (elements.as_ptr().cast::<Self>(), elements.as_chunks::<$len>());
                // SAFETY: a vector has the layout of a chunk, but for the alignment.
                start.is_aligned().then(|| (unsafe { slice::from_raw_parts(start, whole.len()) }, rest))
            }
        }

        impl From<[$element; $len]> for $name {
            #[inline(always)]
            fn from([$($field),*]: [$element; $len]) -> Self {
                Self { $($field),* }
            }
        }

        operator!($name, $element, $($field)*: Add add AddAssign add_assign);
        operator!($name, $element, $($field)*: Sub sub SubAssign sub_assign);
        operator!($name, $element, $($field)*: Mul mul MulAssign mul_assign);
        operator!($name, $element, $($field)*: Div div DivAssign div_assign);
    )*};
}

vectors! {
    F32x2: [f32; 2], x y, align 8, "float2";
    F32x4: [f32; 4], x y z w, align 16, "float4";
    F64x2: [f64; 2], x y, align 16, "double2";
    I32x2: [i32; 2], x y, align 8, "int2";
    I32x4: [i32; 4], x y z w, align 16, "int4";
    U8x4: [u8; 4], x y z w, align 4, "uchar4";
    U32x2: [u32; 2], x y, align 8, "uint2";
    U32x4: [u32; 4], x y z w, align 16, "uint4";
    U64x2: [u64; 2], x y, align 16, "ulonglong2";
}
