//! The arithmetic of 16-bit floats, and the edges of the hardware's approximations.

/// The NaN that a GPU's operations on either format give.
const NAN: u16 = 0x7fff;

/// A format of 16 bits.
#[derive(Clone, Copy)]
pub(crate) enum Half {
    F16,
    Bf16,
}

impl Half {
    pub fn widen(self, bits: u16) -> f32 {
        match self {
            Self::F16 => half::f16::from_bits(bits).to_f32_const(),
            Self::Bf16 => f32::from_bits((bits as u32) << 16),
        }
    }

    pub fn narrow(self, x: f32) -> u16 {
        match self {
            _ if x.is_nan() => NAN,
            Self::F16 => half::f16::from_f32_const(x).to_bits(),
            Self::Bf16 => half::bf16::from_f32_const(x).to_bits(),
        }
    }

    /// Applies `f` to each element of scalars or of pairs. An `f32` has over twice the precision,
    /// so a sum, product or quotient that is rounded to it first comes out the same.
    pub fn map<B: Into<u32> + Copy, const N: usize>(
        self,
        operands: [B; N],
        f: impl Fn([f32; N]) -> f32,
    ) -> u32 {
        let element = |shift: u32| {
            self.narrow(f(
                operands.map(|bits| self.widen((bits.into() >> shift) as u16))
            )) as u32
        };
        if size_of::<B>() == 2 {
            element(0)
        } else {
            element(16) << 16 | element(0)
        }
    }
}

/// `x * y + z`, rounded to the neighbour that is odd if it is not exact. That is never a tie for
/// the rounding to 16 bits, so the two give what one would.
pub(crate) fn mul_add([x, y, z]: [f32; 3]) -> f32 {
    let (product, z) = (x as f64 * y as f64, z as f64);
    let sum = product + z;
    let z_taken = sum - product;
    let lost = (product - (sum - z_taken)) + (z - z_taken);
    let nearest = sum as f32;
    let error = (sum - nearest as f64) + lost;
    match nearest.is_finite() && nearest.to_bits() & 1 == 0 {
        true if error > 0.0 => nearest.next_up(),
        true if error < 0.0 => nearest.next_down(),
        _ => nearest,
    }
}

/// As on a GPU, -0 is less than +0.
pub(crate) fn min([x, y]: [f32; 2]) -> f32 {
    if x == y && x.is_sign_negative() || x < y || y.is_nan() {
        x
    } else {
        y
    }
}

pub(crate) fn max([x, y]: [f32; 2]) -> f32 {
    -min([-x, -y])
}

/// An atomic sum of `f32`, which in global memory takes subnormal numbers for zero.
pub(crate) fn atomic_sum(x: f32, y: f32, is_shared: bool) -> f32 {
    let flush = |x: f32| {
        if !is_shared && x.is_subnormal() {
            0f32.copysign(x)
        } else {
            x
        }
    };
    flush(flush(x) + flush(y))
}

/// `div.approx` multiplies by a reciprocal, which is zero where it would be subnormal.
pub(crate) fn fast_div(x: f32, y: f32) -> f32 {
    if y.abs() > 1.0 / f32::MIN_POSITIVE {
        x * 0f32.copysign(y)
    } else {
        x / y
    }
}

pub(crate) fn saturate(x: f32) -> f32 {
    if x > 0.0 { x.min(1.0) } else { 0.0 }
}
