// What the Rust side of each twin can use. twins.cu has the same in C++.
extern crate alloc;
#[allow(unused_imports)]
use ptxlink_device::cg::*;

/// Sums a result up in 64 bits. All NaNs are one.
trait Bits {
    fn bits(self) -> u64;
}

macro_rules! bits {
    ($($type:ty),*: |$x:ident| $bits:expr) => {$(
        impl Bits for $type {
            fn bits(self) -> u64 { let $x = self; $bits }
        }
    )*};
}

fn float_bits(bits: u64, sign: u64, infinity: u64) -> u64 {
    if bits & !sign > infinity { u64::MAX } else { bits }
}

bits!(bool, u8, u16, u32, u64, usize, i32, i64, isize: |n| n as u64);
bits!(f32: |x| float_bits(x.to_bits() as u64, 1 << 31, 0xff << 23));
bits!(f64: |x| float_bits(x.to_bits(), 1 << 63, 0x7ff << 52));
bits!(F16: |x| float_bits(x.to_bits() as u64, 1 << 15, 0x1f << 10));
bits!(Bf16: |x| float_bits(x.to_bits() as u64, 1 << 15, 0xff << 7));
bits!(F16x2, Bf16x2: |x| (x.low(), x.high()).bits());
bits!(F32x2, F64x2, I32x2, U32x2, U64x2: |v| (v.x, v.y).bits());
bits!(F32x4, I32x4, U32x4, U8x4: |v| ((v.x, v.y), (v.z, v.w)).bits());
bits!(Dim3: |d| ((d.x, d.y), d.z).bits());

impl<A: Bits, B: Bits> Bits for (A, B) {
    fn bits(self) -> u64 {
        self.0.bits().wrapping_mul(0x9e3779b97f4a7c15).wrapping_add(self.1.bits())
    }
}

/// One thread's operands, in the order that the host writes them.
#[repr(C, align(16))]
#[derive(Clone, Copy)]
pub struct Input {
    a: u64,
    b: u64,
    x: f64,
    y: f64,
    z: f64,
    /// 24 bytes that a twin may write. The last 16 are aligned.
    spare: [u64; 3],
}

fn rank() -> usize {
    let (t, size) = (thread_idx(), block_dim());
    ((t.z * size.y + t.y) * size.x + t.x) as usize
}

fn id() -> usize {
    let (b, size) = (block_idx(), grid_dim());
    ((b.z * size.y + b.y) * size.x + b.x) as usize * BLOCK + rank()
}

/// This thread's own global memory.
unsafe fn own<T>(input: *mut Input) -> *mut T {
    unsafe { (&raw mut (*input).spare[1]).cast() }
}

/// Global memory that the block has in common.
unsafe fn common<T>(input: *mut Input) -> *mut T {
    unsafe { (&raw mut (*input.sub(rank())).spare[0]).cast() }
}

/// Words in which no float of 16 or 32 bits is large or NaN.
fn tame(a: u64, b: u64) -> U32x4 {
    let mask = |word: u64| word as u32 & 0xbfffbfff | 0x30003000;
    U32x4::new(mask(a), mask(a >> 32), mask(b), mask(b >> 32))
}

shared! { static STAGE: [U32x4; BLOCK]; }
constant! { static TABLE: [u32; 4] = [2, 3, 5, 7]; }
