//! The state of a launch, and how the running thread reaches it, waits and fails.

use super::geometry::{Geometry, ThreadId};
use super::order::{Clock, Order};
use super::{Line, atomic::Polls, barrier::Barrier, copy::Copies, memory::Region};
use super::{missed::Wait, schedule::Schedule, shadow::Shadow, warp::Warp};
use crate::{Dim3, Error, ErrorKind};
use core::{cell::Cell, panic::Location, ptr};
use corosensei::Yielder;
use std::{boxed::Box, format, string::String, vec::Vec};

std::thread_local! {
    static CURRENT: Cell<*mut Launch> = const { Cell::new(ptr::null_mut()) };
}

pub(super) struct Launch {
    pub geometry: Geometry,
    /// The running thread. One that waits keeps this on its own stack.
    pub thread: Thread,
    pub fibers: Vec<Fiber>,
    /// Slots for the blocks that have started, a cluster's side by side. Later blocks reuse them.
    pub blocks: Vec<Block>,
    pub clusters: Vec<Cluster>,
    pub barrier: Barrier,
    pub schedule: Schedule,
    pub order: Order,
    pub shadow: Shadow,
    /// A read of unwritten memory, which is the error unless it turns out to race with a write.
    pub unwritten: Option<Error>,
    pub error: Option<Error>,
    /// Only destructors still run, so nothing waits and nothing is checked.
    pub is_over: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Thread {
    pub position: Position,
    pub clock: Clock,
    pub fiber: usize,
    pub yielder: *const Yielder<(), ()>,
    /// Its block's index in `Launch::blocks`.
    pub slot: usize,
    /// For each level of barrier, the round that it has arrived for and not yet waited for.
    pub arrived: [Option<u64>; 3],
    pub polls: Polls,
    pub has_copies: bool,
}

/// What a GPU's special registers hold.
#[derive(Clone, Copy)]
pub(crate) struct Position {
    pub thread_idx: Dim3,
    pub block_idx: Dim3,
    pub block_dim: Dim3,
    pub grid_dim: Dim3,
    pub lane_id: u32,
    pub global_index: usize,
    pub global_size: usize,
}

/// What is kept for the thread that a fiber runs.
#[derive(Default)]
pub(super) struct Fiber {
    pub wait: Option<Wait>,
    pub copies: Copies,
}

#[derive(Default)]
pub(super) struct Block {
    pub number: u32,
    pub barrier: Barrier,
    pub warps: Vec<Warp>,
    pub regions: Option<Box<Region>>,
}

#[derive(Default)]
pub(super) struct Cluster {
    pub barrier: Barrier,
    /// Its threads that have not returned.
    pub unfinished: usize,
}

impl Thread {
    /// The state in which every thread starts, but for where it is.
    pub fn new(geometry: &Geometry) -> Self {
        let (origin, shape) = (Dim3 { x: 0, y: 0, z: 0 }, geometry.shape);
        Self {
            position: Position {
                thread_idx: origin,
                block_idx: origin,
                block_dim: shape.threads,
                grid_dim: shape.blocks,
                lane_id: 0,
                global_index: 0,
                global_size: shape.threads.x as usize * shape.blocks.x as usize,
            },
            clock: Clock::new(geometry.cluster_blocks as u32),
            fiber: 0,
            yielder: ptr::null(),
            slot: 0,
            arrived: [None; 3],
            polls: Polls::default(),
            has_copies: false,
        }
    }
}

impl Launch {
    pub fn new(geometry: Geometry) -> Self {
        Self {
            geometry,
            thread: Thread::new(&geometry),
            fibers: Vec::new(),
            blocks: Vec::new(),
            clusters: Vec::new(),
            barrier: Barrier::default(),
            schedule: Schedule::new(&geometry),
            order: Order::new(),
            shadow: Shadow::new(),
            unwritten: None,
            error: None,
            is_over: false,
        }
    }

    pub fn error_in(
        &self,
        thread: ThreadId,
        line: Line,
        kind: ErrorKind,
        message: String,
    ) -> Error {
        Error::new(kind, message).at(self.geometry.site(thread, line.file(), line.line()))
    }

    /// Ends the launch with an error of the running thread's, which must then [`pause`].
    pub fn fail(&mut self, line: Line, kind: ErrorKind, message: String) {
        self.end(self.error_in(self.thread.clock.id, line, kind, message));
    }

    /// Keeps the first error.
    pub fn end(&mut self, error: Error) {
        let is_race = error.kind() == ErrorKind::DataRace;
        let earlier = self.unwritten.take().filter(|_| !is_race);
        self.error.get_or_insert(earlier.unwrap_or(error));
    }
}

/// Makes a launch this host thread's, until it is dropped.
pub(super) struct Entered(*mut Launch);

impl Entered {
    pub fn new(launch: Launch) -> Self {
        let launch = Box::into_raw(Box::new(launch));
        CURRENT.set(launch);
        Self(launch)
    }
}

impl Drop for Entered {
    fn drop(&mut self) {
        CURRENT.set(ptr::null_mut());
        // SAFETY: it came from a box, and nothing can reach it now.
        drop(unsafe { Box::from_raw(self.0) });
    }
}

/// Calls `f` with this host thread's launch, if there is one.
///
/// `f` must not pause, run the user's code or call this again, so that its reference is the only one.
#[inline(always)]
pub(super) fn try_with<R>(f: impl FnOnce(&mut Launch) -> R) -> Option<R> {
    let launch = CURRENT.get();
    if launch as usize == 0 {
        return None;
    }
    // SAFETY: `Entered` keeps it alive, and callers keep to the rule above.
    Some(f(unsafe { &mut *launch }))
}

/// Like [`try_with`], for `what`, which has no meaning outside a kernel.
#[inline(always)]
#[track_caller]
pub(super) fn with<R>(what: &str, f: impl FnOnce(&mut Launch) -> R) -> R {
    match try_with(f) {
        Some(result) => result,
        None => {
            panic!("{what} works only in a kernel: run the kernel with its `launch` or `emulate`")
        }
    }
}

/// Lets other threads run, until something puts this one's fiber in the schedule.
pub(super) fn pause() {
    let Some(Some(thread)) = try_with(|launch| {
        if launch.is_over {
            None
        } else {
            Some(launch.thread)
        }
    }) else {
        return;
    };
    // SAFETY: the yielder is the running fiber's, and lives as long as that.
    unsafe { &*thread.yielder }.suspend(());
    try_with(|launch| launch.thread = thread);
}

/// Reads from where the running thread is.
#[inline(always)]
#[track_caller]
pub(crate) fn position<R>(read: impl FnOnce(&Position) -> R) -> R {
    with("a thread's position", |launch| {
        read(&launch.thread.position)
    })
}

/// Ends the launch, since `what` cannot be emulated.
#[track_caller]
pub(crate) fn needs_gpu(what: &str) -> ! {
    stop(ErrorKind::NeedsGpu, format!("{what} needs a GPU"))
}

#[track_caller]
pub(crate) fn trap() -> ! {
    stop(ErrorKind::Panic, "the kernel called `trap`".into())
}

#[track_caller]
fn stop(kind: ErrorKind, message: String) -> ! {
    let line = Location::caller();
    try_with(|launch| launch.fail(line, kind, message.clone()));
    // In a kernel, this does not return.
    pause();
    panic!("{message}")
}
