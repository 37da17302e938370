//! Panics whose handler formats the message. A second kernel reads it.
#![no_std]

use core::fmt::{Display, Write};
use harness::*;

kernels!(run, read_message; on panic keep_message);

static mut MESSAGES: [Text; THREADS] = [Text::EMPTY; THREADS];

fn keep_message(message: &dyn Display) {
    let _ = write!(unsafe { &mut *(&raw mut MESSAGES[thread_index()]) }, "{message}");
}

fn run(case: &Case, out: &mut Out) {
    out.int(case.seed);
    assert!(case.thread % 3 != 0, "thread {} gave up at {}", case.thread, case.seed);
    out.int([2, 3, 5, 7][case.seed as usize % 6]);
}

fn read_message(_: &Case, out: &mut Out) {
    out.bytes(unsafe { MESSAGES[thread_index()] }.as_bytes());
}
