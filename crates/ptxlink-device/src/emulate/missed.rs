//! Explains a launch in which threads wait and none can run.

use super::Line;
use super::barrier::{Level, barrier};
use super::geometry::{ThreadId, file_and_line};
use super::launch::{Launch, Thread};
use crate::{Error, ErrorKind, WARP_SIZE};
use std::{collections::BTreeSet, format, vec::Vec};

/// Where a thread waits, and for what.
#[derive(Clone, Copy)]
pub(super) struct Wait {
    pub thread: ThreadId,
    pub slot: usize,
    pub name: &'static str,
    pub line: Line,
    pub awaited: Awaited,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Awaited {
    Lanes(u32),
    ActiveLanes,
    Barrier(Level),
}

impl Wait {
    #[inline(always)]
    pub fn new(thread: &Thread, name: &'static str, line: Line, awaited: Awaited) -> Self {
        Self {
            thread: thread.clock.id,
            slot: thread.slot,
            name,
            line,
            awaited,
        }
    }
}

impl Launch {
    /// Returns `None` if no thread waits.
    pub(super) fn missed_barrier(&mut self) -> Option<Error> {
        let waits: Vec<Wait> = self.fibers.iter().filter_map(|fiber| fiber.wait).collect();
        // Threads that are stuck in a small group hold up the larger ones, so they are the cause.
        let wait = waits.iter().min_by_key(|wait| match wait.awaited {
            Awaited::Barrier(level) => (1 + level as u8, wait.thread),
            _ => (0, wait.thread),
        })?;
        let (absent, came, expected) = match wait.awaited {
            Awaited::Barrier(level) => self.absent_from_barrier(wait, level)?,
            Awaited::Lanes(mask) => self.absent_from_warp(wait, mask),
            Awaited::ActiveLanes => return None,
        };
        let instead = match waits.iter().find(|other| other.thread == absent) {
            None => "has returned".into(),
            Some(other) => match other.awaited {
                Awaited::Lanes(mask) if other.name == wait.name => {
                    format!("gives the mask {mask:#x} at {}", file_and_line(other.line))
                }
                _ => format!("is at {} at {}", other.name, file_and_line(other.line)),
            },
        };
        let message = format!(
            "it waits at {}, which only {came} of {expected} threads reach: {} {instead}",
            wait.name,
            self.geometry.name(absent, wait.thread),
        );
        Some(self.error_in(wait.thread, wait.line, ErrorKind::MissedBarrier, message))
    }

    /// The first thread that has not come, how many have, and how many should.
    fn absent_from_barrier(&mut self, wait: &Wait, level: Level) -> Option<(ThreadId, u64, u64)> {
        let (expected, size) = (self.threads_at(level), self.geometry.block_threads as u64);
        let came: BTreeSet<ThreadId> = barrier!(self, level, wait.slot)
            .arrivals
            .iter()
            .map(|&(thread, _)| thread)
            .collect();
        let first = wait.thread.block - wait.thread.block % (expected / size) as u32;
        let mut members = (0..expected).map(|n| ThreadId {
            block: first + (n / size) as u32,
            rank: (n % size) as u16,
        });
        Some((
            members.find(|thread| !came.contains(thread))?,
            came.len() as u64,
            expected,
        ))
    }

    fn absent_from_warp(&self, wait: &Wait, mask: u32) -> (ThreadId, u64, u64) {
        let warp = wait.thread.rank / WARP_SIZE as u16;
        let came = self.blocks[wait.slot].warps[warp as usize].arrived(wait.name, mask);
        let rank = warp * WARP_SIZE as u16 + (mask & !came).trailing_zeros() as u16;
        (
            ThreadId {
                rank,
                ..wait.thread
            },
            came.count_ones().into(),
            mask.count_ones().into(),
        )
    }
}
