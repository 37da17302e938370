//! Asynchronous copies. The bytes move at once, but using them before the wait is a race.

use super::launch::{Launch, with};
use super::memory::touch_at;
use super::{Access, Line};
use core::panic::Location;
use std::collections::VecDeque;

const NAME: &str = "an asynchronous copy";

/// One thread's copies in flight, oldest first.
#[derive(Default)]
pub(super) struct Copies {
    started: VecDeque<Started>,
    /// How many groups have been committed.
    groups: u64,
}

struct Started {
    to: usize,
    size: usize,
    line: Line,
    group: u64,
}

/// Copies `present` bytes, and fills the rest of `size` with zeros.
///
/// # Safety
/// `to` must be writable for `size` bytes, and `from` readable for `present`.
#[track_caller]
pub(crate) unsafe fn start(to: *mut u8, from: *const u8, size: usize, present: usize) {
    let line = Location::caller();
    assert!(
        to.addr().is_multiple_of(size) && (present == 0 || from.addr().is_multiple_of(size)),
        "the addresses of an asynchronous copy of {size} bytes must be aligned to {size}"
    );
    touch_at(to.addr(), size, Access::CopyStart, line);
    with(NAME, |launch| {
        launch.thread.has_copies = true;
        let copies = &mut launch.fibers[launch.thread.fiber].copies;
        copies.started.push_back(Started {
            to: to.addr(),
            size,
            line,
            group: copies.groups,
        });
    });
    unsafe {
        to.write_bytes(0, size);
        to.copy_from(from, present);
    }
}

#[track_caller]
pub(crate) fn commit() {
    with(NAME, |launch| {
        launch.fibers[launch.thread.fiber].copies.groups += 1
    });
}

/// Waits for all groups but the newest `pending`, or for every copy.
#[track_caller]
pub(crate) fn wait(pending: Option<u32>) {
    with(NAME, |launch| launch.finish_copies(pending));
}

impl Launch {
    pub(super) fn finish_copies(&mut self, pending: Option<u32>) {
        let fiber = self.thread.fiber;
        let groups = self.fibers[fiber].copies.groups;
        let is_due =
            |copy: &Started| pending.is_none_or(|pending| copy.group + u64::from(pending) < groups);
        while self.fibers[fiber]
            .copies
            .started
            .front()
            .is_some_and(is_due)
            && let Some(copy) = self.fibers[fiber].copies.started.pop_front()
        {
            // This finds no race: any access since the start has been reported.
            self.check(copy.to, copy.size, Access::CopyEnd, false, copy.line);
        }
    }
}
