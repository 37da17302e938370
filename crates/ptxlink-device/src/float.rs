//! The methods that floats have in `std` and lack in `core`.

use crate::sealed::Sealed;

/// Defines the trait and both its impls from one list. A method without a body is the linker's
/// function of the same name, and on the host `std`'s method.
macro_rules! float {
    (
        supplied { $($(#[$doc:meta])* fn $name:ident(self $(, $argument:ident)*);)* }
        derived { $($(#[$derived_doc:meta])* fn $derived:ident $parameters:tt -> $result:ty $body:block)* }
    ) => {
        /// The methods that `f32` and `f64` have in `std` and lack in `core`, with the same meanings.
        ///
        /// Rounding, `sqrt` and `mul_add` are exact. The rest come from CUDA's libdevice if the
        /// linker finds a toolkit, and otherwise from Rust's `compiler_builtins`. [`fast`](crate::fast)
        /// has the hardware's approximations.
        ///
        /// ```
        /// use ptxlink_device::prelude::*;
        ///
        /// fn sigmoid(x: f32) -> f32 {
        ///     1.0 / (1.0 + (-x).exp())
        /// }
        /// assert_eq!(sigmoid(0.0), 0.5);
        /// ```
        pub trait Float: Copy + Sealed {
            $($(#[$doc])* #[must_use] fn $name(self $(, $argument: Self)*) -> Self;)*
            $($(#[$derived_doc])* #[must_use] fn $derived $parameters -> $result;)*
        }

        float!(f32 { $($name($($argument)*))* } $(#[inline(always)] fn $derived $parameters -> $result $body)*);
        float!(f64 { $($name($($argument)*))* } $(#[inline(always)] fn $derived $parameters -> $result $body)*);
    };
    ($type:ident { $($name:ident($($argument:ident)*))* } $($derived:tt)*) => {
        impl Float for $type {
            $(
                #[inline(always)]
                fn $name(self $(, $argument: Self)*) -> Self {
                    supplied!(stringify!($name), "_", stringify!($type); (self => $type $(, $argument => $type)*) -> $type;
                        host: <$type>::$name(self $(, $argument)*))
                }
            )*
            $($derived)*
        }
    };
}

float! {
    supplied {
        /// The greatest integer that is not above `self`.
        fn floor(self);
        /// The least integer that is not below `self`.
        fn ceil(self);
        /// The nearest integer, with ties away from zero.
        fn round(self);
        /// The nearest integer, with ties to the even one. Faster than `round`.
        fn round_ties_even(self);
        /// The integer part.
        fn trunc(self);
        /// `self * a + b`, rounded once.
        fn mul_add(self, a, b);
        /// The square root.
        fn sqrt(self);
        /// The cube root.
        fn cbrt(self);
        /// The length of the vector `(self, other)`.
        fn hypot(self, other);
        /// `self` to the power `n`.
        fn powf(self, n);
        /// e to the power `self`.
        fn exp(self);
        /// 2 to the power `self`.
        fn exp2(self);
        /// `exp(self) - 1`, accurate near zero.
        fn exp_m1(self);
        /// The natural logarithm.
        fn ln(self);
        /// `ln(1 + self)`, accurate near zero.
        fn ln_1p(self);
        /// The logarithm to base 2.
        fn log2(self);
        /// The logarithm to base 10.
        fn log10(self);
        /// The sine of an angle in radians.
        fn sin(self);
        /// The cosine of an angle in radians.
        fn cos(self);
        /// The tangent of an angle in radians.
        fn tan(self);
        /// The arcsine, in radians.
        fn asin(self);
        /// The arccosine, in radians.
        fn acos(self);
        /// The arctangent, in radians.
        fn atan(self);
        /// The angle of the point whose y is `self`, in radians.
        fn atan2(self, x);
        /// The hyperbolic sine.
        fn sinh(self);
        /// The hyperbolic cosine.
        fn cosh(self);
        /// The hyperbolic tangent.
        fn tanh(self);
    }
    derived {
        /// The fractional part, with the sign of `self`.
        fn fract(self) -> Self {
            self - Float::trunc(self)
        }
        /// The logarithm to any base.
        fn log(self, base: Self) -> Self {
            Float::ln(self) / Float::ln(base)
        }
        /// The sine and the cosine.
        fn sin_cos(self) -> (Self, Self) {
            (Float::sin(self), Float::cos(self))
        }
        /// The inverse hyperbolic sine.
        fn asinh(self) -> Self {
            // `compiler_builtins` lacks the three inverse hyperbolic functions.
            let x = self.abs();
            let y = if x > 1.0 / Self::EPSILON {
                Float::ln(x) + core::f64::consts::LN_2 as Self
            } else {
                Float::ln_1p(x + x * x / (1.0 + Float::sqrt(1.0 + x * x)))
            };
            y.copysign(self)
        }
        /// The inverse hyperbolic cosine.
        fn acosh(self) -> Self {
            let x = self - 1.0;
            if x < 0.0 {
                Self::NAN
            } else if x > 1.0 / Self::EPSILON {
                Float::ln(self) + core::f64::consts::LN_2 as Self
            } else {
                Float::ln_1p(x + Float::sqrt(x * (x + 2.0)))
            }
        }
        /// The inverse hyperbolic tangent.
        fn atanh(self) -> Self {
            let x = self.abs();
            (0.5 * Float::ln_1p(2.0 * x / (1.0 - x))).copysign(self)
        }
        /// `self` to an integer power, by repeated squaring.
        fn powi(self, n: i32) -> Self {
            let (mut product, mut square, mut bits) = (1.0, self, n.unsigned_abs());
            while bits != 0 {
                if bits & 1 != 0 {
                    product *= square;
                }
                square *= square;
                bits >>= 1;
            }
            if n < 0 { 1.0 / product } else { product }
        }
        /// The integer `q` for which `self = q * divisor + self.rem_euclid(divisor)`.
        fn div_euclid(self, divisor: Self) -> Self {
            let quotient = Float::trunc(self / divisor);
            if self % divisor < 0.0 { quotient - divisor.signum() } else { quotient }
        }
        /// The remainder that is not negative.
        fn rem_euclid(self, divisor: Self) -> Self {
            let remainder = self % divisor;
            if remainder < 0.0 { remainder + divisor.abs() } else { remainder }
        }
    }
}
