//! Shared memory.

use crate::atomic::{BlockAtomic, Number};
#[cfg(not(target_arch = "nvptx64"))]
use crate::emulate::{self, Access};
use crate::{Plain, frozen, vector::Aligned};
use core::{cell::UnsafeCell, mem::MaybeUninit, ops::Deref, slice};

/// Declares statics in shared memory, of which each block has its own copy: `__shared__`.
///
/// Each is a [`Shared`] of the type given, aligned to 16 bytes. It costs memory only in the kernels
/// that use it. In a generic function the type may use the function's parameters, and each instance
/// has its own copy, as in a C++ template. There it is a local name, so declare it before its uses.
///
/// ```
/// use ptxlink_device::prelude::*;
///
/// #[kernel(block = (16, 16))]
/// pub fn transpose(from: &[[f32; 16]; 16], to: Out<f32, Tiles>) {
///     shared! { static TILE: [[f32; 17]; 16]; }
///     let (x, y) = (thread_idx().x as usize, thread_idx().y as usize);
///     TILE[y][x].store(from[y][x]);
///     sync_threads();
///     if let Some((_, to)) = to.element() {
///         *to = TILE[x][y].load();
///     }
/// }
///
/// let (mut from, mut to) = ([[0.0; 16]; 16], [0.0; 256]);
/// from[0][1] = 7.0;
/// transpose::emulate(Grid::new(1, (16, 16)), &from, (&mut to, 16)).unwrap();
/// assert_eq!(to[16], 7.0);
/// ```
#[macro_export]
macro_rules! shared {
    // `#[kernel]` adds whether it is generic.
    (@ $is_generic:tt $($(#[$attribute:meta])* $visibility:vis static $name:ident: $type:ty;)+) => {$(
        $crate::__private::declare_shared! { $crate $is_generic $(#[$attribute])* $visibility static $name: $type }
    )+};
    ($($(#[$attribute:meta])* $visibility:vis static $name:ident: $type:ty;)+) => {$(
        $crate::__private::declare_shared! { $crate $(#[$attribute])* $visibility static $name: $type }
    )+};
}

/// A place in shared memory, from [`shared!`] or [`dynamic_shared`].
///
/// A shared array is an array of shared elements, so it is indexed, with bounds checks, and
/// iterated as usual.
///
/// Put a barrier between one thread's [`store`](Self::store) and another's access. Without one, or
/// before any store, a [`load`](Self::load) gives some value of the type. That is a wrong result,
/// which `emulate` reports, and is no undefined behaviour.
#[repr(transparent)]
pub struct Shared<T>(UnsafeCell<MaybeUninit<T>>);

// SAFETY: the safe accesses are defined even if they race. The callers of the others rule that out.
unsafe impl<T: Send> Sync for Shared<T> {}

impl<T: Plain> Shared<T> {
    /// Returns the value.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn load(&self) -> T {
        #[cfg(not(target_arch = "nvptx64"))]
        self.touch(Access::Read);
        unsafe { frozen::load(self.as_ptr()) }
    }

    /// Sets the value.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn store(&self, value: T) {
        #[cfg(not(target_arch = "nvptx64"))]
        self.touch(Access::Write);
        unsafe { frozen::store(self.as_ptr(), value) }
    }
}

impl<T> Shared<T> {
    #[doc(hidden)]
    pub const fn uninit() -> Self {
        Self(UnsafeCell::new(MaybeUninit::uninit()))
    }

    /// The place's address, which means something only in this block.
    #[inline(always)]
    pub const fn as_ptr(&self) -> *mut T {
        self.0.get().cast()
    }

    #[cfg(not(target_arch = "nvptx64"))]
    #[inline(always)]
    #[track_caller]
    fn touch(&self, access: Access) {
        emulate::touch_shared(self.as_ptr().addr(), size_of::<T>(), access);
    }

    /// Like [`load`](Self::load), for a type that is not plain.
    ///
    /// # Safety
    /// The block must have written it. A barrier must lie between this read and any other thread's write.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub unsafe fn read(&self) -> T
    where
        T: Copy,
    {
        #[cfg(not(target_arch = "nvptx64"))]
        self.touch(Access::Read);
        unsafe { *self.as_ptr() }
    }

    /// Like [`store`](Self::store), for a type that is not plain. It does not drop an earlier value.
    ///
    /// # Safety
    /// A barrier must lie between this write and any other thread's access.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub unsafe fn write(&self, value: T) {
        #[cfg(not(target_arch = "nvptx64"))]
        self.touch(Access::Write);
        unsafe { self.as_ptr().write(value) }
    }

    /// The place as an atomic, which the block's threads may update at once.
    ///
    /// Put a barrier between an atomic operation and another thread's `load` or `store`.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn atomic(&self) -> &BlockAtomic<T>
    where
        T: Number,
    {
        #[cfg(not(target_arch = "nvptx64"))]
        emulate::expect_shared(self.as_ptr().addr(), size_of::<T>());
        // SAFETY: atomics too freeze what they load.
        unsafe { BlockAtomic::from_ptr(self.as_ptr()) }
    }
}

impl<T, const N: usize> Deref for Shared<[T; N]> {
    type Target = [Shared<T>; N];

    #[inline(always)]
    fn deref(&self) -> &Self::Target {
        // SAFETY: `Shared` is transparent, so the layouts agree.
        unsafe { &*self.as_ptr().cast() }
    }
}

macro_rules! tuples {
    ($(($($type:ident $at:tt),*))*) => {$(
        impl<$($type),*> Shared<($($type,)*)> {
            /// The tuple's members, as to divide [`dynamic_shared`] memory among several types.
            #[inline(always)]
            pub fn parts(&self) -> ($(&Shared<$type>,)*) {
                // SAFETY: each is within this place, and `Shared` is transparent.
                unsafe { ($(&*(&raw const (*self.as_ptr()).$at).cast(),)*) }
            }
        }
    )*};
}

tuples!((A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3) (A 0, B 1, C 2, D 3, E 4) (A 0, B 1, C 2, D 3, E 4, F 5));

/// The shared memory whose size the launch gave, as however many `T` fit: `extern __shared__ T[]`.
///
/// Every call gives the same memory, aligned to 16 bytes or as `T` is. A type that is aligned to over
/// 1,024 starts at the first such address, so give the launch that many bytes more.
///
/// ```
/// use ptxlink_device::prelude::*;
///
/// #[kernel]
/// pub fn reverse(values: Out<u32, PerThread>) {
///     let (buffer, len) = (dynamic_shared::<u32>(), values.len());
///     if let Some((i, value)) = values.element() {
///         buffer[i].store(*value);
///         sync_threads();
///         *value = buffer[len - 1 - i].load();
///     }
/// }
///
/// let mut values = [1, 2, 3];
/// reverse::emulate(Grid::new(1, 3).shared_memory(12), &mut values).unwrap();
/// assert_eq!(values, [3, 2, 1]);
/// ```
#[inline(always)]
#[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
pub fn dynamic_shared<T>() -> &'static [Shared<T>] {
    const { assert!(size_of::<T>() > 0, "the type must have a size") };
    let mut start = match const { align_of::<T>() <= 16 } {
        true => supplied!("dynamic_shared"; () -> *mut u8; host: emulate::dynamic_shared().0),
        false => supplied!("dynamic_shared_1024"; () -> *mut u8; host: emulate::dynamic_shared().0),
    };
    let mut bytes =
        supplied!("dynamic_shared_size"; () -> u32; host: emulate::dynamic_shared().1 as u32);
    if const { align_of::<T>() > 1024 } {
        let gap = start.addr().wrapping_neg() % align_of::<T>();
        (start, bytes) = (start.wrapping_add(gap), bytes.saturating_sub(gap as u32));
    }
    // SAFETY: the memory lasts as long as the block, and a `Shared` may hold any bytes.
    unsafe { slice::from_raw_parts(start.cast(), bytes as usize / size_of::<T>()) }
}

/// The shared memory of one `shared!` in one instance of a generic function. `Site` is a closure's
/// type, so this function has an instance for each.
#[cfg(target_arch = "nvptx64")]
#[inline(never)]
#[unsafe(link_section = ".shared_instance")]
pub fn shared_instance<T, Site>(_: Site) -> &'static Aligned<Shared<T>> {
    let (size, align) = const { (size_of::<Aligned<T>>(), align_of::<Aligned<T>>()) };
    let start = supplied!("shared_instance"; (size => usize, align => usize) -> *mut u8);
    unsafe { &*start.cast() }
}

/// The running block's memory for one `shared!` in one instance of a generic function.
#[cfg(not(target_arch = "nvptx64"))]
#[track_caller]
pub fn shared_instance<T, Site>(_: Site) -> &'static Aligned<Shared<T>> {
    use core::hash::{Hash, Hasher};
    let mut hasher = std::hash::DefaultHasher::new();
    typeid::of::<(T, Site)>().hash(&mut hasher);
    // No static has an address so high.
    in_block(hasher.finish() as usize | 1 << (usize::BITS - 1))
}

#[cfg(not(target_arch = "nvptx64"))]
#[inline(always)]
#[track_caller]
fn in_block<T>(key: usize) -> &'static Aligned<Shared<T>> {
    let start = emulate::shared(key, size_of::<Aligned<T>>(), align_of::<Aligned<T>>());
    // SAFETY: the emulator never frees this memory, and a `Shared` may hold any bytes.
    unsafe { &*start.cast() }
}

/// What a shared static is on the host, where it leads to the running block's copy.
#[cfg(not(target_arch = "nvptx64"))]
pub struct SharedKey<T>(
    /// Gives each static an address of its own, which the host's linker cannot merge.
    #[expect(dead_code)]
    core::sync::atomic::AtomicU8,
    core::marker::PhantomData<Shared<T>>,
);

#[cfg(not(target_arch = "nvptx64"))]
impl<T> SharedKey<T> {
    #[expect(clippy::new_without_default, missing_docs)]
    pub const fn new() -> Self {
        Self(
            core::sync::atomic::AtomicU8::new(0),
            core::marker::PhantomData,
        )
    }
}

#[cfg(not(target_arch = "nvptx64"))]
impl<T: 'static> Deref for SharedKey<T> {
    type Target = Aligned<Shared<T>>;

    #[inline(always)]
    #[track_caller]
    fn deref(&self) -> &Self::Target {
        in_block(core::ptr::from_ref(self).addr())
    }
}
