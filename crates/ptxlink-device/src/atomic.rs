//! CUDA's atomics: on floats as well as integers, and for one GPU or one block.
//!
//! All are relaxed, as `atomicAdd` is: order them with a barrier or a [fence](crate::fence_device).
//! `core::sync::atomic` works too, with orderings, and is atomic for the host as well.
//!
//! ```
//! use ptxlink_device::prelude::*;
//!
//! #[kernel(block = 256)]
//! pub fn histogram(bytes: &[u8], totals: &[Atomic<u32>; 256]) {
//!     shared! { static COUNTS: [u32; 256]; }
//!     let count = |bin: usize| COUNTS[bin].atomic();
//!     let own = thread_idx().x as usize;
//!     count(own).store(0);
//!     sync_threads();
//!     for i in grid_stride(bytes.len()) {
//!         count(bytes[i] as usize).fetch_add(1);
//!     }
//!     sync_threads();
//!     totals[own].fetch_add(count(own).load());
//! }
//!
//! let mut totals = [0; 256];
//! histogram::emulate(Grid::new(2, 256), b"abracadabra", &mut totals).unwrap();
//! assert_eq!(totals[usize::from(b'a')], 5);
//! ```

use crate::{Bf16, Bf16x2, F16, F16x2, sealed::Sealed};
use core::{cell::UnsafeCell, marker::PhantomData};

/// The threads among which an operation is atomic: [`Device`] or [`Block`].
pub trait Scope: Sealed {
    #[doc(hidden)]
    const IS_BLOCK: bool;
}

/// All threads on this GPU.
pub enum Device {}

/// The threads of one block.
pub enum Block {}

impl Scope for Device {
    const IS_BLOCK: bool = false;
}

impl Scope for Block {
    const IS_BLOCK: bool = true;
}

/// A type that an [`Atomic`] can hold.
pub trait Number: Copy + Sealed {}

/// A number that the threads of a scope may update at once. It has the layout of `T`, so a
/// kernel can take a buffer of numbers as `&[Atomic<T>]`.
#[repr(transparent)]
pub struct Atomic<T: Number, S: Scope = Device>(UnsafeCell<T>, PhantomData<S>);

/// An [`Atomic`] for the threads of one block: `atomicAdd_block()` and its kin.
pub type BlockAtomic<T> = Atomic<T, Block>;

// SAFETY: every access is atomic for all the threads that can reach a static.
unsafe impl<T: Number> Sync for Atomic<T, Device> {}

impl<T: Number> Atomic<T> {
    /// An atomic that holds `value`.
    pub const fn new(value: T) -> Self {
        Self(UnsafeCell::new(value), PhantomData)
    }
}

impl<T: Number, S: Scope> Atomic<T, S> {
    /// The number at `address`, as an atomic.
    ///
    /// # Safety
    /// The address must be aligned, and valid for reads and writes during `'a`. Whatever accesses it
    /// at the same time must be an atomic operation by a thread of the same scope.
    #[inline(always)]
    pub const unsafe fn from_ptr<'a>(address: *mut T) -> &'a Self {
        unsafe { &*address.cast() }
    }

    /// The number's address.
    #[inline(always)]
    pub const fn as_ptr(&self) -> *mut T {
        self.0.get()
    }
}

/// Calls the operation's function for the scope `S`. On the host, the closure gives the value to
/// store, if any, from the old one and whether the memory is shared.
#[cfg(target_arch = "nvptx64")]
macro_rules! scoped {
    ($operation:literal, $suffix:expr; $parameters:tt $(-> $result:ty)?; $access:ident $new:expr) => {
        if S::IS_BLOCK {
            supplied!("atomic_", $operation, "_", $suffix, "_block"; $parameters $(-> $result)?)
        } else {
            supplied!("atomic_", $operation, "_", $suffix, "_device"; $parameters $(-> $result)?)
        }
    };
}

#[cfg(not(target_arch = "nvptx64"))]
macro_rules! scoped {
    ($operation:literal, $suffix:expr; ($address:expr => $pointer:ty $(, $value:expr => $type:ty)*) $(-> $result:ty)?; $access:ident $new:expr) => {{
        let address: $pointer = $address;
        // SAFETY: it is an `Atomic`'s.
        unsafe {
            crate::emulate::atomic::operate(
                address,
                S::IS_BLOCK,
                crate::emulate::Access::$access,
                $new,
            )
        }
    }};
}

/// Defines what every type has. `$bits` is the unsigned integer of its size.
macro_rules! numbers {
    ($($type:ty: $bits:ident, added as $sum:expr, by $add:expr;)*) => {$(
        impl Number for $type {}

        impl<S: Scope> Atomic<$type, S> {
            #[inline(always)]
            fn encode(value: $type) -> $bits {
                <$bits>::from_ne_bytes(value.to_ne_bytes())
            }

            #[inline(always)]
            fn decode(bits: $bits) -> $type {
                <$type>::from_ne_bytes(bits.to_ne_bytes())
            }

            /// Returns the value.
            #[inline(always)]
            #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
            pub fn load(&self) -> $type {
                Self::decode(scoped!("load", stringify!($bits); (self.as_ptr().cast() => *mut $bits) -> $bits;
                    AtomicLoad |_, _| None))
            }

            /// Sets the value.
            #[inline(always)]
            #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
            pub fn store(&self, value: $type) {
                scoped!("store", stringify!($bits); (self.as_ptr().cast() => *mut $bits, Self::encode(value) => $bits);
                    AtomicStore |_, _| Some(Self::encode(value)));
            }

            /// Adds `value`, and returns the number before that: `atomicAdd()`.
            ///
            /// Integers wrap. For `f32` in global memory the hardware takes subnormal numbers for zero.
            #[inline(always)]
            #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
            pub fn fetch_add(&self, value: $type) -> $type {
                Self::decode(scoped!("add", $sum; (self.as_ptr().cast() => *mut $bits, Self::encode(value) => $bits) -> $bits;
                    Atomic |old, is_shared| Some(Self::encode($add(Self::decode(old), value, is_shared)))))
            }
        }
    )*};
}

numbers! {
    u32: u32, added as "u32", by |x, y, _| u32::wrapping_add(x, y);
    i32: u32, added as "u32", by |x, y, _| i32::wrapping_add(x, y);
    u64: u64, added as "u64", by |x, y, _| u64::wrapping_add(x, y);
    i64: u64, added as "u64", by |x, y, _| i64::wrapping_add(x, y);
    f32: u32, added as "f32", by crate::emulate::maths::atomic_sum;
    f64: u64, added as "f64", by |x, y, _| x + y;
    F16: u16, added as "f16", by |x, y, _| x + y;
    F16x2: u32, added as "f16x2", by |x, y, _| x + y;
    Bf16: u16, added as "bf16", by |x, y, _| x + y;
    Bf16x2: u32, added as "bf16x2", by |x, y, _| x + y;
}

macro_rules! exchanges {
    ($($type:ty: $bits:ident),*) => {$(
        impl<S: Scope> Atomic<$type, S> {
            /// Sets the value, and returns the one before: `atomicExch()`.
            #[inline(always)]
            #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
            pub fn swap(&self, value: $type) -> $type {
                Self::decode(scoped!("swap", stringify!($bits); (self.as_ptr().cast() => *mut $bits, Self::encode(value) => $bits) -> $bits;
                    Atomic |_, _| Some(Self::encode(value))))
            }

            /// Stores `new` if the value has the bits of `current`: `atomicCAS()`. Returns the
            /// value before, as `Ok` if it was replaced.
            #[inline(always)]
            #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
            pub fn compare_exchange(&self, current: $type, new: $type) -> Result<$type, $type> {
                let (current, new) = (Self::encode(current), Self::encode(new));
                let old = scoped!("cas", stringify!($bits); (self.as_ptr().cast() => *mut $bits, current => $bits, new => $bits) -> $bits;
                    Atomic |old, _| (old == current).then_some(new));
                if old == current { Ok(Self::decode(old)) } else { Err(Self::decode(old)) }
            }
        }
    )*};
}

exchanges!(u32: u32, i32: u32, u64: u64, i64: u64, f32: u32, f64: u64);

macro_rules! update {
    ($type:ty, $name:ident, $operation:literal, $suffix:ident, $what:literal, $combine:path) => {
        #[doc = concat!("Stores the ", $what, " of the number and `value`, and returns the number before that.")]
        #[inline(always)]
        #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
        pub fn $name(&self, value: $type) -> $type {
            scoped!($operation, stringify!($suffix); (self.as_ptr().cast() => *mut $suffix, value as $suffix => $suffix) -> $suffix;
                Atomic |old, _| Some($combine(old, value as $suffix))) as $type
        }
    };
}

macro_rules! integers {
    ($($type:ident: $bits:ident),*) => {$(
        impl<S: Scope> Atomic<$type, S> {
            /// Subtracts `value`, wrapping, and returns the number before that.
            #[inline(always)]
            #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
            pub fn fetch_sub(&self, value: $type) -> $type {
                self.fetch_add(value.wrapping_neg())
            }

            update!($type, fetch_min, "min", $type, "lesser", Ord::min);
            update!($type, fetch_max, "max", $type, "greater", Ord::max);
            update!($type, fetch_and, "and", $bits, "bitwise and", core::ops::BitAnd::bitand);
            update!($type, fetch_or, "or", $bits, "bitwise or", core::ops::BitOr::bitor);
            update!($type, fetch_xor, "xor", $bits, "bitwise xor", core::ops::BitXor::bitxor);
        }
    )*};
}

integers!(u32: u32, i32: u32, u64: u64, i64: u64);
