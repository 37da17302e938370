//! The panic handlers that the features choose among.

use core::{ffi::c_char, panic::Location};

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
    match info.location() {
        Some(location) => report(location, 0, 1, 0),
        None => crate::trap(),
    }
}

#[cfg(feature = "panic-message")]
#[panic_handler]
fn panic(info: &core::panic::PanicInfo) -> ! {
    let mut message = crate::print::Line::new();
    // A message that does not fit is cut short.
    let _ = core::fmt::write(&mut message, format_args!("{}", info.message()));
    match info.location() {
        Some(location) => fail(message.terminated(), location, 0, 1, 0),
        None => crate::trap(),
    }
}

/// Ends a panic whose message is not kept. The linker calls it in the handler's place, with what
/// it knows: an index that is not less than its length, and the hash of the kernel's name.
// It is public so that rustc leaves its parameters alone.
#[cold]
#[inline(never)]
#[unsafe(link_section = ".panic_report")]
pub extern "C" fn report(location: &Location, index: usize, len: usize, kernel: u32) -> ! {
    let message = if index < len {
        const { c"panicked".as_ptr() }
    } else {
        const { c"index out of bounds".as_ptr() }
    };
    fail(message, location, index, len, kernel)
}

/// Fails the launch as C's `assert` does, but prints for one thread only, and leaves a record for the launcher.
#[inline(always)]
fn fail(message: *const c_char, location: &Location, index: usize, len: usize, kernel: u32) -> ! {
    let (file, line) = (location.file_as_c_str().as_ptr(), location.line());
    supplied!("report_panic"; (
        message => *const c_char, file => *const c_char, line => u32, index => usize, len => usize, kernel => u32
    ) -> !)
}
