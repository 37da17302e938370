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
//!     let count = |bin: usize| unsafe { COUNTS[bin].atomic() };
//!     let own = thread_idx().x as usize;
//!     count(own).store(0);
//!     sync_threads();
//!     for i in grid_stride(bytes.len()) {
//!         count(bytes[i] as usize).fetch_add(1);
//!     }
//!     sync_threads();
//!     totals[own].fetch_add(count(own).load());
//! }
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

/// Calls the operation's function for the scope `S`.
macro_rules! scoped {
    ($operation:literal, $suffix:expr; $($signature:tt)*) => {
        if S::IS_BLOCK {
            supplied!("atomic_", $operation, "_", $suffix, "_block"; $($signature)*)
        } else {
            supplied!("atomic_", $operation, "_", $suffix, "_device"; $($signature)*)
        }
    };
}

/// Defines what every type has. `$bits` is the unsigned integer of its size.
macro_rules! numbers {
    ($($type:ty: $bits:ident, added as $sum:expr;)*) => {$(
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
            pub fn load(&self) -> $type {
                Self::decode(scoped!("load", stringify!($bits); (self.as_ptr().cast() => *mut $bits) -> $bits))
            }

            /// Sets the value.
            #[inline(always)]
            pub fn store(&self, value: $type) {
                scoped!("store", stringify!($bits); (self.as_ptr().cast() => *mut $bits, Self::encode(value) => $bits))
            }

            /// Adds `value`, and returns the number before that: `atomicAdd()`.
            ///
            /// Integers wrap. For `f32` in global memory the hardware takes subnormal numbers for zero.
            #[inline(always)]
            pub fn fetch_add(&self, value: $type) -> $type {
                Self::decode(scoped!("add", $sum; (self.as_ptr().cast() => *mut $bits, Self::encode(value) => $bits) -> $bits))
            }
        }
    )*};
}

numbers! {
    u32: u32, added as "u32";
    i32: u32, added as "u32";
    u64: u64, added as "u64";
    i64: u64, added as "u64";
    f32: u32, added as "f32";
    f64: u64, added as "f64";
    F16: u16, added as "f16";
    F16x2: u32, added as "f16x2";
    Bf16: u16, added as "bf16";
    Bf16x2: u32, added as "bf16x2";
}

macro_rules! exchanges {
    ($($type:ty: $bits:ident),*) => {$(
        impl<S: Scope> Atomic<$type, S> {
            /// Sets the value, and returns the one before: `atomicExch()`.
            #[inline(always)]
            pub fn swap(&self, value: $type) -> $type {
                Self::decode(scoped!("swap", stringify!($bits); (self.as_ptr().cast() => *mut $bits, Self::encode(value) => $bits) -> $bits))
            }

            /// Stores `new` if the value has the bits of `current`: `atomicCAS()`. Returns the
            /// value before, as `Ok` if it was replaced.
            #[inline(always)]
            pub fn compare_exchange(&self, current: $type, new: $type) -> Result<$type, $type> {
                let (current, new) = (Self::encode(current), Self::encode(new));
                let old = scoped!("cas", stringify!($bits); (self.as_ptr().cast() => *mut $bits, current => $bits, new => $bits) -> $bits);
                if old == current { Ok(Self::decode(old)) } else { Err(Self::decode(old)) }
            }
        }
    )*};
}

exchanges!(u32: u32, i32: u32, u64: u64, i64: u64, f32: u32, f64: u64);

macro_rules! update {
    ($type:ty, $name:ident, $operation:literal, $suffix:ident, $what:literal) => {
        #[doc = concat!("Stores the ", $what, " of the number and `value`, and returns the number before that.")]
        #[inline(always)]
        pub fn $name(&self, value: $type) -> $type {
            scoped!($operation, stringify!($suffix); (self.as_ptr().cast() => *mut $suffix, value as $suffix => $suffix) -> $suffix) as $type
        }
    };
}

macro_rules! integers {
    ($($type:ident: $bits:ident),*) => {$(
        impl<S: Scope> Atomic<$type, S> {
            /// Subtracts `value`, wrapping, and returns the number before that.
            #[inline(always)]
            pub fn fetch_sub(&self, value: $type) -> $type {
                self.fetch_add(value.wrapping_neg())
            }

            update!($type, fetch_min, "min", $type, "lesser");
            update!($type, fetch_max, "max", $type, "greater");
            update!($type, fetch_and, "and", $bits, "bitwise and");
            update!($type, fetch_or, "or", $bits, "bitwise or");
            update!($type, fetch_xor, "xor", $bits, "bitwise xor");
        }
    )*};
}

integers!(u32: u32, i32: u32, u64: u64, i64: u64);
