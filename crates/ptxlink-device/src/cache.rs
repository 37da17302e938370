//! Hints for the caches. They change no result, so on the host these are plain accesses.
//!
//! A value must be 1, 2, 4, 8 or 16 bytes with no padding, and aligned to its size, as numbers and [vectors](crate::vector) are.
//!
//! ```
//! use ptxlink_device::prelude::*;
//!
//! #[kernel]
//! pub fn double(from: &[F32x4], to: Out<F32x4>) {
//!     for (i, to) in to.grid_stride() {
//!         cache::store_streaming(to, cache::load_streaming(&from[i]) * 2.0);
//!     }
//! }
//!
//! let mut to = [F32x4::splat(0.0)];
//! double::emulate(Grid::new(1, 1), &[F32x4::splat(2.0)], &mut to).unwrap();
//! assert_eq!(to, [F32x4::splat(4.0)]);
//! ```

use crate::{Plain, arch, ptx};
use core::mem::transmute_copy;

const fn checked_size<T: Plain>() -> usize {
    assert!(
        matches!(size_of::<T>(), 1 | 2 | 4 | 8 | 16)
            && align_of::<T>() == size_of::<T>()
            && T::IS_DENSE,
        "an access with a hint is of 1, 2, 4, 8 or 16 bytes with no padding, aligned to their size"
    );
    size_of::<T>()
}

/// Calls `$access!` with the suffix, the type and the class that suit the size of `T`.
macro_rules! by_size {
    ($access:ident!($($arguments:tt)*)) => {
        match const { checked_size::<T>() } {
            1 => $access!(".u8", u8, reg16, $($arguments)*),
            2 => $access!(".b16", u16, reg16, $($arguments)*),
            4 => $access!(".b32", u32, reg32, $($arguments)*),
            8 => $access!(".b64", u64, reg64, $($arguments)*),
            _ => $access!(".v4.b32", [u32; 4], [reg32; 4], $($arguments)*),
        }
    };
}

macro_rules! load {
    ($suffix:literal, $bits:ty, $class:tt, $opcode:literal, $from:expr $(, $end:literal $policy:expr)?) => {{
        let bits: $bits;
        ptx!(concat!($opcode, $suffix, " {}, [{}]", $($end,)? ";"), lateout($class) bits, in(reg64) $from, $(in(reg64) $policy,)? options(pure, readonly));
        transmute_copy(&bits)
    }};
}

macro_rules! store {
    ($suffix:literal, $bits:ty, $class:tt, $opcode:literal, $to:expr, $value:expr $(, $end:literal $policy:expr)?) => {
        ptx!(concat!($opcode, $suffix, " [{}], {}", $($end,)? ";"), in(reg64) $to, in($class) transmute_copy::<T, $bits>(&$value), $(in(reg64) $policy)?)
    };
}

macro_rules! hints {
    ($($(#[$load_doc:meta])* $load:ident $load_opcode:literal; $(#[$store_doc:meta])* $store:ident $store_opcode:literal;)*) => {$(
        $(#[$load_doc])*
        #[inline(always)]
        pub fn $load<T: Plain>(from: &T) -> T {
            if arch::sm() == 0 {
                return *from;
            }
            unsafe { by_size!(load!($load_opcode, from)) }
        }

        $(#[$store_doc])*
        #[inline(always)]
        pub fn $store<T: Plain>(to: &mut T, value: T) {
            if arch::sm() == 0 {
                return *to = value;
            }
            unsafe { by_size!(store!($store_opcode, &raw mut *to, value)) }
        }
    )*};
}

hints! {
    /// Loads what will not be needed again, and so should leave the caches first: `__ldcs`.
    load_streaming "ld.cs";
    /// Stores what will not be needed soon: `__stcs`.
    store_streaming "st.cs";
    /// Loads through the L2 cache alone: `__ldcg`.
    load_past_l1 "ld.cg";
    /// Stores through the L2 cache alone: `__stcg`.
    store_past_l1 "st.cg";
}

/// Starts to bring an address's line into the L2 cache. Nothing happens unless it is in global or local memory.
#[inline(always)]
pub fn prefetch<T>(place: &T) {
    if arch::sm() != 0 {
        unsafe { ptx!("prefetch.L2 [{}];", in(reg64) place, options(readonly)) }
    }
}

/// How long the L2 cache should keep what an access touches, from sm_80: `createpolicy`.
///
/// A [tensor's copies](crate::tensor::Window::with_policy) take one too.
#[derive(Clone, Copy, Debug)]
pub struct Policy(u64);

macro_rules! policies {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        #[inline(always)]
        pub fn $name() -> Self {
            let mut bits = 0;
            if arch::sm() >= 80 {
                unsafe { ptx!(concat!("createpolicy.fractional.L2::", stringify!($name), ".b64 {};"), lateout(reg64) bits, options(pure, nomem)) };
            }
            Self(bits)
        }
    )*};
}

impl Policy {
    policies! {
        /// For what will not be needed again.
        evict_first;
        /// As an access with no policy has.
        evict_normal;
        /// For what should stay.
        evict_last;
    }

    /// The operand for a [`ptx!`] of your own.
    #[inline(always)]
    pub fn to_bits(self) -> u64 {
        self.0
    }

    /// Loads a value. Before sm_80 it is a plain load.
    ///
    /// # Safety
    /// `from` must be in global memory.
    #[inline(always)]
    pub unsafe fn load<T: Plain>(self, from: &T) -> T {
        if arch::sm() < 80 {
            return *from;
        }
        unsafe { by_size!(load!("ld.global.L2::cache_hint", from, ", {}" self.0)) }
    }

    /// Stores a value. Before sm_80 it is a plain store.
    ///
    /// # Safety
    /// `to` must be in global memory.
    #[inline(always)]
    pub unsafe fn store<T: Plain>(self, to: &mut T, value: T) {
        if arch::sm() < 80 {
            return *to = value;
        }
        unsafe { by_size!(store!("st.global.L2::cache_hint", &raw mut *to, value, ", {}" self.0)) }
    }
}
