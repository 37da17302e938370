//! Which thread runs next.
//!
//! Threads that can go on come first, then those that have not started, then those that poll an
//! atomic. A cluster, which is usually one block, starts when the one before has finished, or
//! sooner if that one waits for the grid or seems to wait for an atomic.

use super::geometry::{Geometry, index_of, volume};
use super::launch::{Block, Cluster, Entered, Fiber, Launch, Thread, try_with, with};
use super::{panics, stacks::Stacks};
use crate::{Error, ErrorKind, WARP_SIZE, grid::Shape};
use core::{mem, panic::AssertUnwindSafe};
use corosensei::{Coroutine, Yielder};
use std::{collections::VecDeque, format, panic::catch_unwind, vec::Vec};

/// The most threads that start early for the sake of polling ones, unless the launch is cooperative.
const RESIDENT_THREADS: usize = 24 << 10;

/// After so many rounds of polling, more blocks start even though atomics have been changing.
const PATIENT_ROUNDS: u32 = 16;

/// The queues hold fibers' numbers.
pub(super) struct Schedule {
    pub ready: VecDeque<usize>,
    pub polling: Vec<usize>,
    /// Those that wait to learn which lanes are active.
    pub gathering: Vec<usize>,
    /// Whether an atomic has changed, or a thread returned, in this round of polling.
    pub has_progressed: bool,
    rounds: u32,
    /// Those that have no thread.
    idle: Vec<usize>,
    /// The first thread of the block whose threads are starting.
    first: Thread,
    next_rank: usize,
    /// How many threads of the newest cluster have not started.
    unstarted: usize,
    started_clusters: u64,
    /// How many more clusters to start without waiting for others to finish.
    early_clusters: usize,
    free_clusters: Vec<usize>,
}

impl Schedule {
    pub fn new(geometry: &Geometry) -> Self {
        Self {
            ready: VecDeque::new(),
            polling: Vec::new(),
            gathering: Vec::new(),
            has_progressed: false,
            rounds: 0,
            idle: Vec::new(),
            first: Thread::new(geometry),
            next_rank: 0,
            unstarted: 0,
            started_clusters: 0,
            early_clusters: 0,
            free_clusters: Vec::new(),
        }
    }

    /// Whether every lane that could join those that are gathering has had its turn.
    fn has_gathered(&self) -> bool {
        !self.gathering.is_empty()
            && (self.unstarted == 0 || self.next_rank.is_multiple_of(WARP_SIZE as usize))
    }
}

/// Runs `body` once for each thread of the launch.
pub(crate) fn run(kernel: &str, shape: &Shape, body: &dyn Fn()) -> Result<(), Error> {
    let refuse = |message| Err(Error::new(ErrorKind::Launch, message).in_kernel(kernel));
    if try_with(|_| ()).is_some() {
        return refuse("`emulate` was called inside another kernel".into());
    }
    if volume(shape.blocks) > u32::MAX.into() {
        return refuse(format!("`emulate` runs at most {} blocks", u32::MAX));
    }
    panics::install_hook();
    let geometry = Geometry::new(shape);
    let mut stacks = Stacks::reserve(geometry.block_threads);
    let _entered = Entered::new(Launch::new(geometry));
    let mut fibers: Vec<Coroutine<(), (), ()>> = Vec::new();

    let outcome = catch_unwind(AssertUnwindSafe(|| {
        while let Some(next) = scheduler(Launch::next_fiber) {
            if next == fibers.len() {
                let stack = stacks.take()?;
                // SAFETY: every fiber ends below, while `body` is still borrowed.
                fibers.push(unsafe {
                    Coroutine::with_stack_unchecked(stack, move |yielder, ()| {
                        work(next, yielder, body)
                    })
                });
            }
            fibers[next].resume(());
        }
        Ok(())
    }));
    let idle = scheduler(|launch| {
        match outcome {
            Ok(Ok(())) => {}
            Ok(Err(error)) => launch.end(error),
            Err(payload) => launch.end(panics::from_payload(&*payload)),
        }
        launch.is_over = true;
        mem::take(&mut launch.schedule.idle)
    });

    // Returning is far quicker than unwinding.
    for fiber in idle {
        fibers[fiber].resume(());
    }
    for mut fiber in fibers {
        if cfg!(panic = "unwind") || fiber.done() {
            fiber.force_unwind();
            stacks.give_back(fiber.into_stack());
        } else {
            mem::forget(fiber);
        }
    }
    scheduler(|launch| launch.error.take()).map_or(Ok(()), |error| Err(error.in_kernel(kernel)))
}

#[inline(always)]
fn scheduler<R>(f: impl FnOnce(&mut Launch) -> R) -> R {
    with("the scheduler", f)
}

/// A fiber runs one thread after another, so threads that never wait need only one between them.
fn work(fiber: usize, yielder: &Yielder<(), ()>, body: &dyn Fn()) {
    while !scheduler(|launch| launch.is_over) {
        let mut has_thread = scheduler(|launch| launch.start_thread(fiber, yielder));
        while has_thread {
            body();
            has_thread = scheduler(|launch| {
                launch.finish_thread();
                launch.may_start_thread() && launch.start_thread(fiber, yielder)
            });
        }
        if scheduler(|launch| launch.is_over) {
            return;
        }
        scheduler(|launch| launch.schedule.idle.push(fiber));
        yielder.suspend(());
    }
}

impl Launch {
    /// Returns the fiber to resume, which may be one to make, or `None` once the launch has ended.
    fn next_fiber(&mut self) -> Option<usize> {
        while self.error.is_none() {
            let schedule = &mut self.schedule;
            if let Some(fiber) = schedule.ready.pop_front() {
                self.fibers[fiber].wait = None;
                return Some(fiber);
            }
            let has_more = schedule.started_clusters < self.geometry.grid_clusters;
            let started_threads = schedule.started_clusters * self.geometry.cluster_threads as u64;
            if schedule.has_gathered() {
                self.release_active_lanes();
            } else if schedule.unstarted > 0 {
                return schedule.idle.pop().or_else(|| {
                    self.fibers.push(Fiber::default());
                    Some(self.fibers.len() - 1)
                });
            } else if let Some(error) = self.unwritten.take() {
                self.end(error);
            } else if has_more && schedule.early_clusters > 0 {
                schedule.early_clusters -= 1;
                self.start_cluster();
            } else if !schedule.polling.is_empty() {
                self.poll_again();
            } else if self.resident_clusters() == 0 && self.barrier.arrivals.is_empty() {
                if !has_more {
                    break;
                }
                self.start_cluster();
            } else if has_more && self.barrier.arrivals.len() as u64 == started_threads {
                self.start_cluster();
            } else if let Some(error) = self.missed_barrier() {
                self.end(error);
            } else if has_more {
                self.start_cluster();
            } else {
                break;
            }
        }
        None
    }

    fn resident_clusters(&self) -> usize {
        self.clusters.len() - self.schedule.free_clusters.len()
    }

    /// Gives each polling thread another turn. If they seem to wait for a block that has not
    /// started, twice as many will run.
    fn poll_again(&mut self) {
        let resident = self.resident_clusters();
        let schedule = &mut self.schedule;
        schedule.rounds += 1;
        if !mem::take(&mut schedule.has_progressed) || schedule.rounds == PATIENT_ROUNDS {
            let room = match self.geometry.shape.cooperative {
                true => resident,
                false => {
                    (RESIDENT_THREADS / self.geometry.cluster_threads).saturating_sub(resident)
                }
            };
            (schedule.early_clusters, schedule.rounds) = (resident.min(room), 0);
        }
        schedule.ready.extend(schedule.polling.drain(..));
    }

    fn start_cluster(&mut self) {
        let size = self.geometry.cluster_blocks;
        let slot = self.schedule.free_clusters.pop().unwrap_or_else(|| {
            self.clusters.push(Cluster::default());
            self.blocks
                .resize_with(self.clusters.len() * size, Block::default);
            self.clusters.len() - 1
        });
        self.clusters[slot].barrier.reset();
        self.clusters[slot].unfinished = self.geometry.cluster_threads;
        for rank in 0..size {
            let block = &mut self.blocks[slot * size + rank];
            block.number = (self.schedule.started_clusters as usize * size + rank) as u32;
            block.barrier.reset();
            self.clear_shared(slot * size + rank);
        }
        self.schedule.started_clusters += 1;
        self.schedule.unstarted = self.geometry.cluster_threads;
        self.start_block(slot * size);
    }

    fn start_block(&mut self, slot: usize) {
        let (first, number) = (&mut self.schedule.first, self.blocks[slot].number);
        first.slot = slot;
        first.clock.id.block = number;
        first.position.block_idx = self.geometry.block_index(number);
        first.position.global_index =
            first.position.block_idx.x as usize * first.position.block_dim.x as usize;
        self.schedule.next_rank = 0;
    }

    #[inline(always)]
    fn may_start_thread(&self) -> bool {
        // With one fiber, no other thread can be waiting.
        !self.is_over
            && (self.fibers.len() == 1
                || self.schedule.ready.is_empty() && !self.schedule.has_gathered())
    }

    /// Gives a fiber the next thread that has not started, if there is one.
    #[inline(always)]
    fn start_thread(&mut self, fiber: usize, yielder: &Yielder<(), ()>) -> bool {
        let (schedule, thread) = (&mut self.schedule, &mut self.thread);
        if schedule.unstarted == 0 {
            return false;
        }
        let rank = schedule.next_rank as u32;
        *thread = schedule.first;
        thread.fiber = fiber;
        thread.yielder = yielder;
        thread.clock.id.rank = rank as u16;
        thread.position.thread_idx = index_of(rank, thread.position.block_dim);
        thread.position.lane_id = rank % WARP_SIZE;
        thread.position.global_index += thread.position.thread_idx.x as usize;

        schedule.unstarted -= 1;
        schedule.next_rank += 1;
        if schedule.next_rank == self.geometry.block_threads && schedule.unstarted > 0 {
            self.start_block(self.thread.slot + 1);
        }
        true
    }

    #[inline(always)]
    fn finish_thread(&mut self) {
        if self.thread.has_copies {
            self.finish_copies(None);
        }
        self.schedule.has_progressed = true;
        let slot = self.thread.slot / self.geometry.cluster_blocks;
        let cluster = &mut self.clusters[slot];
        cluster.unfinished -= 1;
        if cluster.unfinished == 0 {
            self.schedule.free_clusters.push(slot);
        }
    }
}
