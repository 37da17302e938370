//! The panic handlers that the features choose among.

#[cfg(all(feature = "panic-trap", not(feature = "panic-message")))]
#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    crate::trap()
}

#[cfg(all(
    feature = "panic-location",
    not(any(feature = "panic-trap", feature = "panic-message"))
))]
// The section promises the linker that only the location is read, so that it drops every message.
#[unsafe(link_section = ".panic_location")]
#[panic_handler]
fn panic(info: &core::panic::PanicInfo) -> ! {
    fail(c"panicked".as_ptr(), info.location())
}

#[cfg(feature = "panic-message")]
#[panic_handler]
fn panic(info: &core::panic::PanicInfo) -> ! {
    let mut message = crate::print::Line::new();
    // A message that does not fit is cut short.
    let _ = core::fmt::write(&mut message, format_args!("{}", info.message()));
    fail(message.terminated(), info.location())
}

/// Fails the launch as C's `assert` does. The driver prints the place, the thread and the message.
#[cfg(any(
    feature = "panic-message",
    all(feature = "panic-location", not(feature = "panic-trap"))
))]
#[inline(always)]
fn fail(message: *const core::ffi::c_char, location: Option<&core::panic::Location>) -> ! {
    use core::ffi::c_char;
    unsafe extern "C" {
        fn __assertfail(
            message: *const c_char,
            file: *const c_char,
            line: u32,
            function: *const c_char,
            char_size: usize,
        );
    }
    if let Some(location) = location {
        let file = location.file_as_c_str().as_ptr();
        // SAFETY: all three are C strings.
        unsafe { __assertfail(message, file, location.line(), c"Rust".as_ptr(), 1) };
    }
    crate::trap()
}
