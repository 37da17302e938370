//! Printing, through the driver's `vprintf`.

use core::{ffi::c_char, fmt};

/// Prints to the host's standard output, where it appears once the host has synchronised.
///
/// Up to 255 bytes are printed in one piece. Other threads' output may come between the pieces of
/// a longer text. A NUL is left out. This links `core::fmt`, which costs registers and stack.
#[macro_export]
macro_rules! print {
    ($($argument:tt)*) => { $crate::print_arguments(::core::format_args!($($argument)*), "") };
}

/// Like [`print!`], with a newline.
#[macro_export]
macro_rules! println {
    () => { $crate::print!("\n") };
    ($($argument:tt)*) => { $crate::print_arguments(::core::format_args!($($argument)*), "\n") };
}

/// Prints `arguments`, and then `end`.
pub fn print_arguments(arguments: fmt::Arguments, end: &str) {
    let mut output = Output(Line::new());
    // An error can only be a `Display` impl's, and what came before it is still worth seeing.
    let _ = fmt::write(&mut output, arguments);
    let _ = fmt::Write::write_str(&mut output, end);
    output.flush();
}

/// A C string on the stack. As a writer, it fails once it is full.
pub(crate) struct Line {
    bytes: [u8; 256],
    len: u8,
}

impl Line {
    pub(crate) fn new() -> Self {
        Self {
            bytes: [0; 256],
            len: 0,
        }
    }

    fn is_full(&self) -> bool {
        self.len == u8::MAX
    }

    fn push(&mut self, byte: u8) {
        if byte != 0 && !self.is_full() {
            self.bytes[self.len as usize] = byte;
            self.len += 1;
        }
    }

    pub(crate) fn terminated(&mut self) -> *const c_char {
        self.bytes[self.len as usize] = 0;
        self.bytes.as_ptr().cast()
    }
}

impl fmt::Write for Line {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        text.bytes().for_each(|byte| self.push(byte));
        if self.is_full() {
            Err(fmt::Error)
        } else {
            Ok(())
        }
    }
}

/// A writer that prints its line whenever that is full.
struct Output(Line);

impl Output {
    fn flush(&mut self) {
        vprint(self.0.terminated());
        self.0.len = 0;
    }
}

impl fmt::Write for Output {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        for byte in text.bytes() {
            if self.0.is_full() {
                self.flush();
            }
            self.0.push(byte);
        }
        Ok(())
    }
}

fn vprint(text: *const c_char) {
    unsafe extern "C" {
        fn vprintf(format: *const c_char, arguments: *const *const c_char) -> i32;
    }
    // SAFETY: the format takes one C string, which the driver copies before it returns.
    unsafe { vprintf(c"%s".as_ptr(), &text) };
}
