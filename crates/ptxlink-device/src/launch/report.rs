//! A kernel's panic, as the host gets it.
//!
//! A panic ends the context, and with it all access to the GPU's memory. So each module gets a page
//! of the host's, in which the first thread that panics leaves a record.

use crate::{Dim3, Error, Site, sync::lock};
use core::{cell::UnsafeCell, sync::atomic::AtomicU32, sync::atomic::Ordering};
use cudarc::driver::{DriverError, result, sys};
use std::sync::Mutex;
use std::{boxed::Box, format, string::String, vec::Vec};

/// What the linker's `__ptxlink_report_panic` writes.
#[derive(Clone, Copy)]
#[repr(C)]
struct Record {
    _is_written: u32,
    line: u32,
    index: u64,
    len: u64,
    kernel: u32,
    thread: [u32; 3],
    block: [u32; 3],
    /// The file and the message, each with a NUL unless it is cut short.
    text: [u8; 4044],
}

#[repr(C, align(4096))]
struct Page(UnsafeCell<Record>);

const _: () = assert!(size_of::<Record>() == 4096);

// SAFETY: one thread of the GPU writes it, and the host reads it only after that.
unsafe impl Sync for Page {}

impl Page {
    fn new() -> Box<Self> {
        // SAFETY: a record is all numbers.
        unsafe { Box::new_zeroed().assume_init() }
    }

    fn record(&self) -> Option<Record> {
        // SAFETY: the GPU sets the first word last, and writes nothing after it.
        unsafe {
            let is_written = AtomicU32::from_ptr(self.0.get().cast());
            (is_written.load(Ordering::Acquire) != 0).then(|| self.0.get().read_volatile())
        }
    }
}

/// The page of each module whose panic has not been taken, and the table of its image.
static WATCHED: Mutex<Vec<(&Page, &str)>> = Mutex::new(Vec::new());

/// Has a module record its panic. Each line of `table` starts with the name of a kernel or a constant.
///
/// # Safety
/// The module must be loaded in the current context, and none of its kernels have been started.
pub(super) unsafe fn attach(module: sys::CUmodule, table: &'static str) -> Result<(), DriverError> {
    let (mut state, mut size, mut address) = (0, 0, 0);
    let name = c"__ptxlink_panic_state".as_ptr();
    match unsafe { sys::cuModuleGetGlobal_v2(&mut state, &mut size, module, name) } {
        sys::CUresult::CUDA_ERROR_NOT_FOUND => return Ok(()), // it cannot panic, or has another handler
        found => found.result()?,
    }
    // Memory that the driver allocated would go with the context, which a program may reset at any time.
    let page = Page::new();
    let flags = sys::CU_MEMHOSTREGISTER_DEVICEMAP;
    if unsafe { sys::cuMemHostRegister_v2(page.0.get().cast(), size_of::<Page>(), flags) }
        .result()
        .is_err()
    {
        return Ok(()); // some systems cannot map it, and there the driver's line must do
    }
    let page = &*Box::leak(page);
    unsafe { sys::cuMemHostGetDevicePointer_v2(&mut address, page.0.get().cast(), 0) }.result()?;
    // A stream of its own waits for no other work.
    let stream = result::stream::create(result::stream::StreamKind::NonBlocking)?;
    unsafe {
        let copied = result::memcpy_htod_async(state, core::slice::from_ref(&address), stream)
            .and_then(|()| result::stream::synchronize(stream));
        copied.and(result::stream::destroy(stream))?;
    }
    let mut watched = lock(&WATCHED);
    watched.push((page, table));
    Ok(())
}

/// Returns a panic that no earlier call has.
pub(super) fn take() -> Option<Error> {
    let mut watched = lock(&WATCHED);
    let mut records = watched.iter().map(|(page, _)| page.record()).enumerate();
    let (at, record) = records.find_map(|(at, record)| Some((at, record?)))?;
    Some(record.to_error(watched.swap_remove(at).1))
}

impl Record {
    fn to_error(self, table: &str) -> Error {
        let mut texts = self
            .text
            .split(|&byte| byte == 0)
            .map(String::from_utf8_lossy);
        let (file, message) = (
            texts.next().unwrap_or_default(),
            texts.next().unwrap_or_default(),
        );
        let Self {
            index, len, line, ..
        } = self;
        let error = if index >= len {
            Error::panic(&format!(
                "index out of bounds: the len is {len} but the index is {index}"
            ))
        } else if message == "panicked" {
            Error::panic(
                "for the message, run it with `emulate`, or turn on ptxlink-device's feature `panic-message`",
            )
        } else {
            Error::panic(&message)
        };
        let mut names = table.lines().filter_map(|line| line.split(' ').next());
        let kernel = names.find(|name| hash(name) == self.kernel);
        let [thread, block] = [self.thread, self.block].map(|[x, y, z]| Dim3 { x, y, z });
        let site = Site {
            file: file.into(),
            line,
            block,
            thread,
        };
        error.in_kernel(kernel.unwrap_or("a kernel")).at(site)
    }
}

/// As the linker has it: 32-bit FNV-1a, made odd so that it is never 0.
fn hash(name: &str) -> u32 {
    let step = |hash: u32, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193);
    name.bytes().fold(0x811c_9dc5, step) | 1
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ErrorKind;
    use core::ptr;
    use std::string::ToString;

    /// Writes a record at the offsets that the linker's function uses, and takes it.
    fn taken(index: u64, len: u64, kernel: u32, text: &[u8]) -> Error {
        let page = &*Box::leak(Page::new());
        WATCHED
            .lock()
            .unwrap()
            .push((page, "first 1:2 -\nfoobar - cooperative\n"));
        assert!(take().is_none());
        let words = |words: &[u32]| {
            words
                .iter()
                .flat_map(|word| word.to_ne_bytes())
                .collect::<Vec<_>>()
        };
        let numbers = [index, len].map(u64::to_ne_bytes).concat();
        let bytes = [
            &words(&[1, 17]),
            &numbers,
            &words(&[kernel, 1, 2, 3, 4, 5, 6]),
            text,
        ]
        .concat();
        unsafe { ptr::copy(bytes.as_ptr(), page.0.get().cast(), bytes.len()) };
        let error = take().unwrap();
        assert!(take().is_none(), "a panic comes once");
        error
    }

    #[test]
    fn a_record_becomes_an_error() {
        const FOOBAR: u32 = 0xbf9c_f968 | 1; // FNV's own example
        let error = taken(7, 3, FOOBAR, b"src/lib.rs\0index out of bounds\0");
        assert_eq!(
            (error.kind(), error.bounds()),
            (ErrorKind::Panic, Some((7, 3)))
        );
        assert_eq!(
            error.to_string(),
            "foobar panicked at src/lib.rs:17, in thread (1, 2, 3) of block (4, 5, 6): index out of bounds: the len is 3 but the index is 7"
        );

        let error = taken(
            0,
            1,
            FOOBAR,
            b"a.rs\0index out of bounds: the len is 0 but the index is 9\0",
        );
        assert_eq!(error.bounds(), Some((9, 0)));

        let error = taken(0, 1, 0, b"a.rs\0panicked\0");
        assert_eq!((error.kernel(), error.bounds()), (Some("a kernel"), None));
        assert!(error.to_string().contains("panic-message"));

        assert_eq!(
            taken(0, 1, FOOBAR, &[b'x'; 4044])
                .site()
                .unwrap()
                .file
                .len(),
            4044
        );
    }
}
