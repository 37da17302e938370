//! Calls of the functions that the linker supplies.

/// Declares and calls `__ptxlink_NAME`: `supplied!("sqrt_", "f32"; (x => f32) -> f32)`.
///
/// The `unsafe` is in here, so a function that passes on its caller's pointer must itself be unsafe.
macro_rules! supplied {
    ($($name:expr),+; ($($value:expr => $type:ty),*) $(-> $result:ty)?) => {{
        #[cfg(target_arch = "nvptx64")]
        unsafe extern "C" {
            #[link_name = concat!("__ptxlink_", $($name),+)]
            fn function($(_: $type),*) $(-> $result)?;
        }
        #[cfg(not(target_arch = "nvptx64"))]
        unsafe fn function($(_: $type),*) $(-> $result)? {
            panic!(concat!($($name),+, " needs a GPU"))
        }
        unsafe { function($($value),*) }
    }};
}

/// As `supplied!`, for what several threads do together.
///
/// rustc does not know that they must all make the same call, and copies a short run of code onto
/// both sides of a branch. A second call, which does nothing, makes the run too long to copy.
macro_rules! together {
    ($($call:tt)+) => {{
        supplied!("together"; ());
        supplied!($($call)+)
    }};
}
