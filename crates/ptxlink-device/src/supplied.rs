//! Calls of the functions that the linker supplies.

/// Declares and calls `__ptxlink_NAME`: `supplied!("sqrt_", "f32"; (x => f32) -> f32; host: x.sqrt())`.
///
/// On the host it is the last expression, in which `emulate` is in scope. Without one, it ends an
/// emulated launch with an error.
///
/// The `unsafe` is in here, so a function that passes on its caller's pointer must itself be unsafe.
#[cfg(target_arch = "nvptx64")]
macro_rules! supplied {
    ($($name:expr),+; ($($value:expr => $type:ty),*) $(-> $result:ty)? $(; host: $host:expr)?) => {{
        unsafe extern "C" {
            #[link_name = concat!("__ptxlink_", $($name),+)]
            fn function($(_: $type),*) $(-> $result)?;
        }
        unsafe { function($($value),*) }
    }};
}

#[cfg(not(target_arch = "nvptx64"))]
macro_rules! supplied {
    ($($name:expr),+; ($($value:expr => $type:ty),*) $(-> $result:ty)?; host: $host:expr) => {{
        #[allow(unused_imports)]
        use crate::emulate;
        $host
    }};
    ($($name:expr),+; ($($value:expr => $type:ty),*) $(-> $result:ty)?) => {{
        #[track_caller]
        unsafe fn function($(_: $type),*) $(-> $result)? {
            crate::emulate::needs_gpu(concat!("`", $($name),+, "`"))
        }
        unsafe { function($($value),*) }
    }};
}
