//! Shuffles and votes.

use crate::{Bf16, Bf16x2, F16, F16x2, Plain, WARP_SIZE, frozen, sealed::Sealed};
use core::mem::MaybeUninit;

/// The lanes of a warp that take part in a shuffle or a vote.
///
/// Every one of them that is still running must make the same call, or the launch may hang. A
/// shuffle from a lane that takes no part gives an unspecified value. A shuffle takes any [`Plain`]
/// type, and is one instruction for each four bytes.
///
/// ```
/// use ptxlink_device::prelude::*;
///
/// /// Gives every lane the greatest value in its half of the warp.
/// fn half_warp_max(mut x: f32) -> f32 {
///     for mask in [8, 4, 2, 1] {
///         x = x.max(Warp::ALL.with_width(16).shuffle_xor(x, mask));
///     }
///     x
/// }
///
/// #[kernel(block = 32)]
/// pub fn greatest_lane(out: Out<f32, PerThread>) {
///     let (_, out) = out.element().unwrap();
///     *out = half_warp_max(lane_id() as f32);
/// }
///
/// let mut out = [0.0; 32];
/// greatest_lane::emulate(Grid::new(1, 32), &mut out).unwrap();
/// assert_eq!((out[0], out[16]), (15.0, 31.0));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Warp {
    mask: u32,
    width: u32,
}

/// Room for a value in whole words.
#[repr(C, align(4))]
struct Words<T>(T);

macro_rules! shuffles {
    ($($(#[$doc:meta])* $name:ident($source:ident), last lane $last:literal;)*) => {$(
        $(#[$doc])*
        #[inline(always)]
        #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
        pub fn $name<T: Plain>(self, value: T, $source: u32) -> T {
            // PTX takes the bits that number a segment, and the lane at which to stop, in one word.
            let bounds = (WARP_SIZE - self.width) << 8 | $last;
            let mut words = MaybeUninit::<Words<T>>::zeroed();
            let place = words.as_mut_ptr().cast::<T>();
            match T::IS_DENSE {
                true => unsafe { place.write(value) },
                false => unsafe { frozen::load_bytes(&raw const value, place) },
            }
            let mut at = 0;
            while at < const { size_of::<Words<T>>() / 4 } {
                // SAFETY: every byte of the words is initialised, padding too.
                let word = unsafe { &mut *place.cast::<u32>().add(at) };
                *word = supplied!(stringify!($name); (self.mask => u32, *word => u32, $source => u32, bounds => u32) -> u32;
                    host: emulate::warp::$name(self.mask, *word, $source, bounds));
                at += 1;
            }
            // A lane that takes no part gives any bits.
            unsafe {
                T::validate(place);
                place.read()
            }
        }
    )*};
}

impl Warp {
    /// All 32 lanes.
    pub const ALL: Self = Self::from_mask(u32::MAX);

    /// The lanes whose bits are set, which must include the caller's.
    #[inline(always)]
    pub const fn from_mask(mask: u32) -> Self {
        Self {
            mask,
            width: WARP_SIZE,
        }
    }

    /// The lanes that happen to make this call together: `__activemask()`.
    ///
    /// They may be fewer than those that took the same branch. [`ballot`](Self::ballot) gives an exact set.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn active() -> Self {
        Self::from_mask(supplied!("active_mask"; () -> u32; host: emulate::warp::active()))
    }

    /// A bit for each lane that takes part.
    #[inline(always)]
    pub const fn mask(self) -> u32 {
        self.mask
    }

    /// Has shuffles treat each run of `width` lanes as a warp of its own. Votes are not affected.
    ///
    /// # Panics
    /// Unless `width` is a power of two, up to 32.
    #[inline(always)]
    #[track_caller]
    pub const fn with_width(self, width: u32) -> Self {
        assert!(width.is_power_of_two() && width <= WARP_SIZE);
        Self { width, ..self }
    }

    /// Waits for the lanes, and makes their writes visible: `__syncwarp()`.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn sync(self) {
        supplied!("sync_warp"; (self.mask => u32); host: emulate::warp::sync(self.mask))
    }

    shuffles! {
        /// The value of `lane`: `__shfl_sync()`.
        shuffle(lane), last lane 31;
        /// The value of the lane `delta` lower, or this one's if there is none: `__shfl_up_sync()`.
        shuffle_up(delta), last lane 0;
        /// The value of the lane `delta` higher, or this one's if there is none: `__shfl_down_sync()`.
        shuffle_down(delta), last lane 31;
        /// The value of the lane whose number is this one's xor `mask`: `__shfl_xor_sync()`.
        shuffle_xor(mask), last lane 31;
    }

    /// Whether `predicate` holds in every lane: `__all_sync()`.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn all(self, predicate: bool) -> bool {
        supplied!("vote_all"; (self.mask => u32, predicate as u32 => u32) -> u32; host: emulate::warp::all(self.mask, predicate) as u32)
            != 0
    }

    /// Whether `predicate` holds in any lane: `__any_sync()`.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn any(self, predicate: bool) -> bool {
        supplied!("vote_any"; (self.mask => u32, predicate as u32 => u32) -> u32; host: emulate::warp::any(self.mask, predicate) as u32)
            != 0
    }

    /// A bit for each lane in which `predicate` holds: `__ballot_sync()`.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn ballot(self, predicate: bool) -> u32 {
        supplied!("vote_ballot"; (self.mask => u32, predicate as u32 => u32) -> u32; host: emulate::warp::ballot(self.mask, predicate))
    }

    /// A bit for each lane whose `value` has the same bits as this one's: `__match_any_sync()`.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn match_any<T: WarpValue>(self, value: T) -> u32 {
        if size_of::<T>() <= 4 {
            supplied!("match_any_u32"; (self.mask => u32, value.to_words() as u32 => u32) -> u32; host: emulate::warp::match_any(self.mask, value.to_words() as u32 as u64))
        } else {
            supplied!("match_any_u64"; (self.mask => u32, value.to_words() => u64) -> u32; host: emulate::warp::match_any(self.mask, value.to_words()))
        }
    }
}

/// A number that lanes can compare, with [`Warp::match_any`].
pub trait WarpValue: Plain + Sealed {
    #[doc(hidden)]
    fn to_words(self) -> u64;
}

macro_rules! warp_values {
    ($($type:ty),*: |$value:ident| $to:expr) => {$(
        impl WarpValue for $type {
            #[inline(always)]
            fn to_words(self) -> u64 {
                let $value = self;
                $to
            }
        }
    )*};
}

warp_values!(i32, u32, i64, u64, isize, usize: |n| n as u64);
warp_values!(f32, f64, F16, F16x2, Bf16, Bf16x2: |x| x.to_bits() as _);
