//! Turns a kernel's panic into its launch's error.

use super::launch::{Launch, try_with};
use crate::Error;
use core::any::Any;
use std::panic::{self, PanicHookInfo};
use std::{boxed::Box, eprintln, string::String, sync::Once, thread};

/// Only a hook learns a panic's line. Ours passes on every panic that is not a kernel's.
pub(super) fn install_hook() {
    static INSTALLED: Once = Once::new();
    // A panic that aborts gives no error, so it must be printed. A panicking thread may set no hook.
    if cfg!(panic = "unwind") && !thread::panicking() {
        INSTALLED.call_once(|| {
            let previous = panic::take_hook();
            panic::set_hook(Box::new(move |info| {
                if try_with(|launch| record(launch, info)) != Some(true) {
                    previous(info);
                }
            }));
        });
    }
}

/// Returns whether the panic has become the launch's error.
fn record(launch: &mut Launch, info: &PanicHookInfo) -> bool {
    if launch.is_over {
        // A second panic, in a destructor or at an `extern "C"` function, is about to abort.
        if let Some(error) = &launch.error {
            eprintln!("{}", error.clone().in_kernel("the kernel"));
        }
        return false;
    }
    let mut error = from_payload(info.payload());
    if let Some(at) = info.location() {
        error = error.at(launch
            .geometry
            .site(launch.thread.clock.id, at.file(), at.line()));
    }
    launch.end(error);
    launch.is_over = true;
    true
}

pub(super) fn from_payload(payload: &(dyn Any + Send)) -> Error {
    let text = payload.downcast_ref::<String>().map(String::as_str);
    let message = text
        .or(payload.downcast_ref().copied())
        .unwrap_or("a value that is not text");
    Error::panic(message)
}
