//! Accesses that are defined whatever the memory holds.
//!
//! To LLVM, a load that races with a store, or of bytes that nothing wrote, gives `undef`. These
//! freeze what they load, which makes it some number, and then make that a value of its type.

use crate::Plain;
use core::mem::MaybeUninit;

/// # Safety
/// `from` must be aligned and readable.
#[inline(always)]
pub(crate) unsafe fn load<T: Plain>(from: *const T) -> T {
    let mut value = MaybeUninit::<T>::uninit();
    unsafe {
        load_bytes(from, value.as_mut_ptr());
        T::validate(value.as_mut_ptr());
        value.assume_init()
    }
}

pub(crate) use target::{load_bytes, store};

#[cfg(target_arch = "nvptx64")]
mod target {
    use crate::vector::U32x4;
    use core::mem::MaybeUninit;

    /// Runs the statement for the alignment of `T`, with each of its pieces of that size.
    macro_rules! by_pieces {
        ($from:ident, $to:ident: $($align:pat => $piece:ty, $copy:expr;)*) => {
            match const { align_of::<T>() } {$(
                $align => {
                    let mut at = 0;
                    while at < const { size_of::<T>() / size_of::<$piece>() } {
                        let ($from, $to) = unsafe { ($from.cast::<$piece>().add(at), $to.cast::<$piece>().add(at)) };
                        $copy;
                        at += 1;
                    }
                }
            )*}
        };
    }

    /// Copies a `T`, and leaves every byte of the copy initialised.
    ///
    /// # Safety
    /// Both must be aligned, `from` readable and `to` writable.
    #[inline(always)]
    pub unsafe fn load_bytes<T>(from: *const T, to: *mut T) {
        macro_rules! number {
            ($type:ident, $from:ident, $to:ident) => {{
                let value = supplied!("shared_load_", stringify!($type); ($from => *const $type) -> $type);
                unsafe { $to.write(value) }
            }};
        }
        by_pieces! { from, to:
            1 => u8, number!(u8, from, to);
            2 => u16, number!(u16, from, to);
            4 => u32, number!(u32, from, to);
            8 => u64, number!(u64, from, to);
            _ => U32x4, supplied!("shared_load_u32x4"; (from => *const U32x4, to => *mut U32x4));
        }
    }

    /// # Safety
    /// `to` must be aligned and writable.
    #[inline(always)]
    pub unsafe fn store<T: Copy>(to: *mut T, value: T) {
        macro_rules! number {
            ($type:ident, $from:ident, $to:ident) => {{
                let value = unsafe { $from.cast::<MaybeUninit<$type>>().read() };
                supplied!("shared_store_", stringify!($type); ($to => *mut $type, value => MaybeUninit<$type>))
            }};
        }
        let from = &raw const value;
        by_pieces! { from, to:
            1 => u8, number!(u8, from, to);
            2 => u16, number!(u16, from, to);
            4 => u32, number!(u32, from, to);
            8 => u64, number!(u64, from, to);
            _ => U32x4, supplied!("shared_store_u32x4"; (to => *mut U32x4, from => *const U32x4));
        }
    }
}

#[cfg(not(target_arch = "nvptx64"))]
mod target {
    /// The compiler must take it that this writes any bytes there. Rust has no other freeze.
    #[inline(always)]
    unsafe fn freeze<T>(place: *mut T) {
        unsafe { core::arch::asm!("/* {} */", in(reg) place, options(nostack, preserves_flags)) }
    }

    #[inline(always)]
    pub unsafe fn load_bytes<T>(from: *const T, to: *mut T) {
        unsafe {
            from.copy_to(to, 1);
            freeze(to);
        }
    }

    /// Padding is frozen here too, since an atomic of another type may read it.
    #[inline(always)]
    pub unsafe fn store<T: Copy>(to: *mut T, value: T) {
        unsafe {
            to.write(value);
            freeze(to);
        }
    }
}
