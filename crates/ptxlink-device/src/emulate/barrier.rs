//! The barriers of a block, a cluster and the grid.

use super::Line;
use super::geometry::{ThreadId, file_and_line};
use super::launch::{Launch, pause, with};
use super::missed::{Awaited, Wait};
use super::order::{Group, Pooled};
use crate::ErrorKind;
use core::{mem, panic::Location};
use std::{format, vec::Vec};

/// Whose barrier it is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Level {
    Block,
    Cluster,
    Grid,
}

#[derive(Default)]
pub(super) struct Barrier {
    /// How many times every thread has arrived.
    round: u64,
    /// Who has arrived in this round, and when.
    pub arrivals: Vec<(ThreadId, u64)>,
    first: Option<Call>,
    /// Whether any of them has gone on, to wait later.
    is_split: bool,
    waiting: Vec<usize>,
    open: Outcome,
    /// The last round's. It lasts, since the next cannot end until every thread has taken it.
    closed: Outcome,
}

#[derive(Clone, Copy, Default)]
struct Outcome {
    pool: Pooled,
    votes: u32,
}

#[derive(Clone, Copy)]
struct Call {
    name: &'static str,
    line: Line,
    /// Cooperative groups let threads meet from different calls, and `__syncthreads()` does not.
    is_one_call: bool,
}

impl Barrier {
    /// Forgets threads that arrived and returned without waiting.
    pub fn reset(&mut self) {
        self.arrivals.clear();
        (self.first, self.is_split, self.open) = (None, false, Outcome::default());
    }
}

/// Waits for the block. Returns for how many threads `predicate` holds.
#[track_caller]
pub(crate) fn sync_threads(name: &'static str, predicate: bool) -> u32 {
    let call = Call {
        name,
        line: Location::caller(),
        is_one_call: true,
    };
    meet(Level::Block, call, predicate)
}

#[track_caller]
pub(super) fn sync(level: Level) {
    meet(
        level,
        Call {
            name: "`sync`",
            line: Location::caller(),
            is_one_call: false,
        },
        false,
    );
}

#[track_caller]
pub(super) fn arrive(level: Level) {
    let call = Call {
        name: "`barrier_arrive`",
        line: Location::caller(),
        is_one_call: false,
    };
    if !with(call.name, |launch| launch.arrive(level, call, false, true)) {
        pause();
    }
}

#[track_caller]
pub(super) fn wait(level: Level) {
    let call = Call {
        name: "`barrier_wait`",
        line: Location::caller(),
        is_one_call: false,
    };
    if !with(call.name, |launch| launch.wait(level, call)) {
        pause();
    }
    with(call.name, |launch| launch.leave(level));
}

fn meet(level: Level, call: Call, vote: bool) -> u32 {
    with(call.name, |launch| {
        // The last to arrive takes its turn too, so that threads stay in order.
        if launch.arrive(level, call, vote, false) && launch.wait(level, call) {
            launch.schedule.ready.push_back(launch.thread.fiber);
        }
    });
    pause();
    with(call.name, |launch| launch.leave(level))
}

/// Borrows a barrier of the block in a slot, and no other part of the launch.
macro_rules! barrier {
    ($launch:expr, $level:expr, $slot:expr) => {
        match $level {
            Level::Block => &mut $launch.blocks[$slot].barrier,
            Level::Cluster => {
                &mut $launch.clusters[$slot / $launch.geometry.cluster_blocks].barrier
            }
            Level::Grid => &mut $launch.barrier,
        }
    };
}
pub(super) use barrier;

impl Launch {
    pub(super) fn threads_at(&self, level: Level) -> u64 {
        match level {
            Level::Block => self.geometry.block_threads as u64,
            Level::Cluster => self.geometry.cluster_threads as u64,
            Level::Grid => self.geometry.cluster_threads as u64 * self.geometry.grid_clusters,
        }
    }

    /// Returns whether the thread may go on.
    fn arrive(&mut self, level: Level, call: Call, vote: bool, is_split: bool) -> bool {
        if self.is_over {
            return true;
        }
        if self.thread.arrived[level as usize].is_some() {
            let message = format!(
                "it calls {} before the `barrier_wait` for its last `barrier_arrive`",
                call.name
            );
            self.fail(call.line, ErrorKind::MissedBarrier, message);
            return false;
        }
        let (threads, id) = (self.threads_at(level), self.thread.clock.id);
        let barrier = barrier!(self, level, self.thread.slot);
        match barrier.first {
            None => barrier.first = Some(call),
            Some(first)
                if (first.is_one_call || call.is_one_call) && !same_line(first.line, call.line) =>
            {
                let waiter = barrier.arrivals[0].0;
                let (other, there) = (self.geometry.name(id, waiter), file_and_line(call.line));
                let message = format!(
                    "it waits at {}, which {other} misses: that thread is at {} at {there}",
                    first.name, call.name
                );
                self.end(self.error_in(waiter, first.line, ErrorKind::MissedBarrier, message));
                return false;
            }
            Some(_) => {}
        }
        self.thread.arrived[level as usize] = Some(barrier.round);
        barrier.arrivals.push((id, self.order.tick()));
        barrier.is_split |= is_split;
        barrier.open.votes += vote as u32;
        self.order
            .arrive(&self.thread.clock, &mut barrier.open.pool);
        if barrier.is_split {
            self.order.arrive_after(
                &self.thread.clock,
                &mut barrier.open.pool,
                barrier.arrivals[0].1,
            );
        }

        if barrier.arrivals.len() as u64 == threads {
            barrier.closed = mem::take(&mut barrier.open);
            match barrier.is_split {
                true => self
                    .order
                    .close_each(&mut barrier.closed.pool, barrier.arrivals.iter().copied()),
                false => self.order.close(&mut barrier.closed.pool),
            }
            barrier.round += 1;
            barrier.reset();
            self.schedule.ready.extend(&barrier.waiting);
            barrier.waiting.clear();
        }
        true
    }

    /// Returns whether the thread may go on.
    fn wait(&mut self, level: Level, call: Call) -> bool {
        if self.is_over {
            return true;
        }
        let Some(round) = self.thread.arrived[level as usize] else {
            self.fail(
                call.line,
                ErrorKind::MissedBarrier,
                "it calls `barrier_wait` with no `barrier_arrive` before".into(),
            );
            return false;
        };
        let barrier = barrier!(self, level, self.thread.slot);
        if barrier.round != round {
            return true;
        }
        barrier.waiting.push(self.thread.fiber);
        self.fibers[self.thread.fiber].wait = Some(Wait::new(
            &self.thread,
            call.name,
            call.line,
            Awaited::Barrier(level),
        ));
        false
    }

    fn leave(&mut self, level: Level) -> u32 {
        let outcome = &barrier!(self, level, self.thread.slot).closed;
        let group = match level {
            Level::Block => Group::Block,
            Level::Cluster => Group::Cluster,
            Level::Grid => Group::Grid,
        };
        self.thread.arrived[level as usize] = None;
        self.order
            .leave(&mut self.thread.clock, group, &outcome.pool);
        outcome.votes
    }
}

/// One call may have several copies of its location.
#[inline(always)]
fn same_line(a: Line, b: Line) -> bool {
    core::ptr::eq(a, b) || a == b
}
