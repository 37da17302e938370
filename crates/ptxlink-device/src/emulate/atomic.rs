//! Atomic operations and fences. They are the host's own, since parallel tests may share a static.

use super::launch::{Launch, pause, try_with};
use super::{Access, Reach};
use core::panic::Location;
use core::sync::atomic::Ordering::{Relaxed, SeqCst};
use core::sync::atomic::{self, AtomicU16, AtomicU32, AtomicU64};

/// A thread that only reads one atomic so many times running seems to wait for another.
const REPEATS: u32 = 4;

/// A thread may wait in subtler ways, so after so many operations others get a turn anyway.
const TURN: u32 = 1024;

/// How many fences make a turn.
const FENCES: u32 = 16;

/// What a thread has done to atomics since it last let others run.
#[derive(Clone, Copy, Default)]
pub(super) struct Polls {
    address: usize,
    repeats: u32,
    operations: u32,
}

/// An integer that the host can update atomically.
pub(crate) trait Word: Copy + PartialEq {
    /// Returns the old value and the new.
    unsafe fn update(
        address: *mut Self,
        new: impl Fn(Self) -> Option<Self>,
    ) -> (Self, Option<Self>);
}

macro_rules! words {
    ($($type:ty: $atomic:ty, $bits:ty;)*) => {$(
        impl Word for $type {
            #[inline(always)]
            unsafe fn update(address: *mut Self, new: impl Fn(Self) -> Option<Self>) -> (Self, Option<Self>) {
                let atomic = unsafe { <$atomic>::from_ptr(address.cast()) };
                loop {
                    let old = atomic.load(Relaxed);
                    match new(old as Self) {
                        Some(new) if atomic.compare_exchange(old, new as $bits, Relaxed, Relaxed).is_err() => {}
                        new => return (old as Self, new),
                    }
                }
            }
        }
    )*};
}

words! {
    u16: AtomicU16, u16;
    u32: AtomicU32, u32;
    i32: AtomicU32, u32;
    u64: AtomicU64, u64;
    i64: AtomicU64, u64;
}

/// Stores what `new` makes of the value, if anything, and returns the old value. `new` is told
/// whether the memory is shared.
///
/// # Safety
/// The address must be aligned and valid, and all that uses it at the same time atomic.
#[track_caller]
pub(crate) unsafe fn operate<T: Word>(
    address: *mut T,
    is_for_block: bool,
    access: Access,
    new: impl Fn(T, bool) -> Option<T>,
) -> T {
    let (line, at) = (Location::caller(), address as usize);
    let checked = try_with(|launch| {
        if !matches!(access, Access::AtomicStore) {
            launch.order.acquire(&mut launch.thread.clock, at);
        }
        launch.check(at, size_of::<T>(), access, is_for_block, line)
    });
    let reach = match checked {
        Some(Some(reach)) => reach,
        // In a kernel this does not return, and outside one it does nothing.
        _ => {
            pause();
            Reach::Device
        }
    };
    let (old, new) = unsafe { T::update(address, |old| new(old, matches!(reach, Reach::Block))) };
    let must_pause = try_with(|launch| {
        if new.is_some() {
            launch.order.release(&launch.thread.clock, at, reach);
        }
        launch.schedule.has_progressed |= matches!(new, Some(new) if new != old);
        launch.has_had_its_turn(at, new.is_some())
    });
    if let Some(true) = must_pause {
        pause();
    }
    old
}

/// A fence counts towards a thread's turn, since a loop may poll in a way that the emulator does not see.
pub(crate) fn fence(reach: Reach) {
    atomic::fence(SeqCst);
    let must_pause = try_with(|launch| {
        launch.order.fence(&mut launch.thread.clock, reach);
        launch.spend(TURN / FENCES)
    });
    if must_pause == Some(true) {
        pause();
    }
}

impl Launch {
    /// Counts an operation, and queues the thread if it should let others run.
    fn has_had_its_turn(&mut self, address: usize, has_stored: bool) -> bool {
        let polls = &mut self.thread.polls;
        polls.repeats = if has_stored || address != polls.address {
            0
        } else {
            polls.repeats + 1
        };
        polls.address = address;
        let cost = if polls.repeats < REPEATS { 1 } else { TURN };
        self.spend(cost)
    }

    fn spend(&mut self, operations: u32) -> bool {
        let polls = &mut self.thread.polls;
        polls.operations += operations;
        if polls.operations < TURN {
            return false;
        }
        *polls = Polls::default();
        self.schedule.polling.push(self.thread.fiber);
        true
    }
}
