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
