//! Inline PTX, and what its macro's output uses.

use crate::fp8::{F8E4M3, F8E4M3x2, F8E5M2, F8E5M2x2};
use crate::{Bf16, Bf16x2, F16, F16x2};
use core::mem::MaybeUninit;

/// Inline PTX on stable Rust, in the syntax of [`asm!`](core::arch::asm) for this target.
///
/// ```
/// use ptxlink_device::prelude::*;
///
/// /// The position of the highest bit that is set, or `u32::MAX`.
/// fn highest_bit(x: u32) -> u32 {
///     // The host has no architecture, so `emulate` takes this branch.
///     if arch::sm() == 0 {
///         return 31u32.wrapping_sub(x.leading_zeros());
///     }
///     let position;
///     unsafe { ptx!("bfind.u32 {}, {};", out(reg32) position, in(reg32) x, options(pure, nomem)) };
///     position
/// }
///
/// assert_eq!(highest_bit(40), 5);
/// ```
///
/// | Operand | Means |
/// |---|---|
/// | `in(CLASS) value` | An input |
/// | `out(CLASS) place`, `lateout(CLASS) place` | An output, or `_` for a scratch register. A late one may share an input's register |
/// | `inout(CLASS) place`, `inout(CLASS) value => place`, `inlateout` | Both, in one register |
/// | `const value` | An integer that is written into the text. It may use generic parameters |
/// | `name = OPERAND` | One that the template calls `{name}` |
///
/// | Class | Holds |
/// |---|---|
/// | `reg16`, `reg32`, `reg64` | A number, a pair of small floats or a pointer, of at most so many bits |
/// | `pred` | A `bool`, as a predicate |
/// | `[reg32; N]`, and so for the other widths | An array, which is written as the vector `{a, b, ...}`. `N` may be a generic parameter |
///
/// The options are `pure`, `nomem`, `readonly`, `noreturn` and `raw`. `nostack` and `preserves_flags`
/// are allowed, and mean nothing on a GPU. There is no `sym` or `label`. PTX's own braces are written
/// `{{` and `}}`. Put labels and `.reg` declarations between such braces, since the code may be copied.
///
/// The linker puts the assembly where the macro is, so it makes no call even in a debug build. The note
/// on copied calls in [`mma`](crate::mma) holds for any instruction that is `.aligned`.
///
/// `asm!` has no `pred` and no arrays. With an array, many registers are one operand:
///
/// ```
/// # use ptxlink_device::prelude::*;
/// unsafe fn load_tensor_memory<const N: usize>(address: u32) -> [f32; N] {
///     let values: [f32; N];
///     unsafe {
///         ptx!("tcgen05.ld.sync.aligned.32x32b.x{n}.b32 {}, [{}];", "tcgen05.wait::ld.sync.aligned;",
///             out([reg32; N]) values, in(reg32) address, n = const N);
///     }
///     values
/// }
/// ```
///
/// # On the CPU
///
/// On the host a `ptx!` compiles. If a thread reaches one under `emulate`, the run ends with an error
/// of the kind `NeedsGpu`, which names the line and the instruction. To avoid that, branch on
/// [`arch::sm`](crate::arch), as the first example does. If the other branch needs `std`, put it under
/// `#[cfg(not(target_arch = "nvptx64"))]`.
///
/// # Mistakes
///
/// Each is reported at the line of the `ptx!`. Give a function of your own `#[inline(always)]` and
/// `#[track_caller]`, and the link's errors name the line that calls it.
///
/// | Mistake | Found by |
/// |---|---|
/// | An operand that is missing, unused or of the wrong type; a lone brace; options that conflict | rustc, and so `cargo check` |
/// | Text that is not PTX, as with no semicolon; an instruction that the architecture lacks | The link |
/// | An instruction of an unknown name | The link, as a warning, since a later PTX may have it |
/// | Wrong modifiers, or a register of the wrong class | ptxas, if the link makes machine code. Otherwise the driver, which names no line; the PTX has it in a comment |
///
/// # Safety
/// The rules are those of `asm!`: the PTX must write only its outputs and memory that the code around
/// it could, and must keep to its options.
#[macro_export]
macro_rules! ptx {
    ($($arguments:tt)*) => {
        $crate::__private::expand_ptx!($crate $($arguments)*)
    };
}

/// A class of register.
pub trait Class {
    /// The type of an output that is written `_`.
    type Any;
}

#[expect(missing_docs)]
pub type Any<C> = <C as Class>::Any;

/// What a register of a class can hold.
#[diagnostic::on_unimplemented(
    message = "`{Self}` does not fit a register of the class `{C}`",
    note = "reg16, reg32 and reg64 hold a number of at most so many bits, reg64 a raw pointer too, and pred a bool"
)]
pub trait Fits<C>: Copy {}

/// What takes all the bits of such a register.
#[diagnostic::on_unimplemented(
    message = "an array of registers of the class `{C}` needs elements of that very size, which `{Self}` is not"
)]
pub trait Fills<C>: Copy {}

impl<C, T: Fits<C>> Fits<C> for MaybeUninit<T> {}

macro_rules! classes {
    ($($class:ident $slot:ident $bytes:literal: $any:ty $(, $whole:ty)*; narrower: $($narrow:ty),*;)*) => {$(
        #[expect(missing_docs)]
        pub enum $class {}

        /// An output among others, where the linker expects it.
        #[repr(C, align($bytes))]
        pub struct $slot<T>(pub T);

        impl Class for $class {
            type Any = $any;
        }

        impl Fits<$class> for $any {}
        impl Fills<$class> for $any {}
        $(impl Fits<$class> for $whole {} impl Fills<$class> for $whole {})*
        $(impl Fits<$class> for $narrow {})*
    )*};
}

classes! {
    Reg16 Reg16Slot 2: u16, i16, F16, Bf16, F8E4M3x2, F8E5M2x2; narrower: u8, i8, F8E4M3, F8E5M2;
    Reg32 Reg32Slot 4: u32, i32, f32, F16x2, Bf16x2; narrower: u8, i8, u16, i16;
    Reg64 Reg64Slot 8: u64, i64, usize, isize, f64; narrower: u8, i8, u16, i16, u32, i32, f32;
}

impl<T> Fits<Reg64> for *const T {}
impl<T> Fits<Reg64> for *mut T {}
impl<T> Fits<Reg64> for &T {}

#[expect(missing_docs)]
pub enum Pred {}

impl Class for Pred {
    type Any = bool;
}

impl Fits<Pred> for bool {}

/// What a `const` operand can be.
#[diagnostic::on_unimplemented(message = "a `const` operand is an integer, and cannot be `{Self}`")]
pub trait Integer {}

macro_rules! integers {
    ($($type:ty)*) => { $(impl Integer for $type {})* };
}

integers!(u8 u16 u32 u64 usize i8 i16 i32 i64 isize);

/// Checks the type of a constant, which the caller has also converted.
pub const fn integer<T: Integer>(_: &T, converted: i64) -> i64 {
    converted
}

/// Gives a declared function the type `F`, which is that of a pointer to a function.
#[cfg(target_arch = "nvptx64")]
pub const fn retype<F: Copy>(function: unsafe extern "C" fn()) -> F {
    assert!(size_of::<F>() == size_of_val(&function));
    // SAFETY: the linker replaces each call with code that suits the call's type.
    unsafe { core::mem::transmute_copy(&function) }
}

/// Ends `emulate` with an error that names a template's first instruction.
#[cfg(not(target_arch = "nvptx64"))]
#[track_caller]
pub fn needs_gpu(template: &str) -> ! {
    let statements = template
        .split([';', '\n'])
        .map(|statement| statement.trim_start_matches(['{', ' ', '\t']));
    let mut words = statements.filter_map(|statement| {
        statement
            .split_whitespace()
            .find(|word| !word.starts_with('@'))
    });
    match words.find(|word| word.starts_with(char::is_alphabetic) && !word.ends_with(':')) {
        Some(word) => crate::emulate::needs_gpu(&std::format!(
            "the instruction `{}`",
            word.split('{').next().unwrap_or(word).trim_end_matches('.')
        )),
        None => crate::emulate::needs_gpu("`ptx!`"),
    }
}

/// A shared place's address as instructions take it. Unlike `cvta` in assembly, it folds.
#[inline(always)]
pub(crate) fn shared_address<T: ?Sized>(place: &T) -> u32 {
    #[cfg(target_arch = "nvptx64")]
    {
        unsafe extern "C" {
            safe fn __ptxlink_shared_address(place: *const u8) -> u32;
        }
        __ptxlink_shared_address(core::ptr::from_ref(place).cast())
    }
    // Only a `ptx!` uses it, and that does not return.
    #[cfg(not(target_arch = "nvptx64"))]
    {
        core::ptr::from_ref(place).addr() as u32
    }
}
