//! Which accesses happen before which.
//!
//! One counter gives the time for the whole launch. What a thread knows is then a set of facts of
//! one form: all that these threads did before this time happens before what I do now.
//!
//! A vector of times for each thread would be too large, so a [`Clock`] has only the facts from its
//! last barrier of each level, which settle nearly every question. Other facts, from atomics, split
//! barriers and parts of warps, are nodes of a graph that is searched when a race seems likely.

use super::geometry::ThreadId;
use crate::WARP_SIZE;
use std::collections::{BTreeMap, BTreeSet};
use std::{vec, vec::Vec};

/// The time of a copy that is still in flight, which happens before nothing.
pub(super) const UNFINISHED: u64 = u64::MAX;

const WARP: u16 = WARP_SIZE as u16;

/// The threads that a fence or an atomic is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reach {
    Block,
    Device,
}

/// An index in `Order::nodes`, which stands for that node's facts and its ancestors'.
type Facts = usize;

const NOTHING: Facts = 0;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Threads {
    One(ThreadId),
    Warp(u32, u16),
    Block(u32),
    Cluster(u32),
}

struct Node {
    made: u64,
    /// Sorted.
    facts: Vec<(Threads, u64)>,
    parents: [Facts; 2],
}

impl Node {
    /// The time before which this node's own facts cover some threads.
    fn until(&self, threads: &Threads) -> u64 {
        let at = self.facts.binary_search_by_key(threads, |fact| fact.0);
        at.map_or(0, |at| self.facts[at].1)
    }
}

/// What one thread knows.
#[derive(Clone, Copy)]
pub(super) struct Clock {
    pub id: ThreadId,
    cluster_blocks: u32,
    /// When each group last met. A meeting of a group is one of those within it too.
    grid: u64,
    cluster: u64,
    block: u64,
    warp: u64,
    /// The last part of the warp that it met, and when.
    lanes: (u32, u64),
    learnt: Facts,
    /// The facts that it last took from an atomic, which polling need not take again.
    acquired: [Facts; 2],
    /// What it knew at its last fence of each [`Reach`], which its atomics pass on.
    fenced: [Facts; 2],
    /// Its widest fence since it last met its block.
    new_fence: Option<Reach>,
}

/// The threads that meet.
#[derive(Clone, Copy)]
pub(super) enum Group {
    Lanes(u32),
    Warp,
    Block,
    Cluster,
    Grid,
}

/// What the threads at a meeting know between them.
#[derive(Clone, Copy, Default)]
pub(super) struct Pooled {
    /// When the last arrived. It stays 0 if some went on before that.
    time: u64,
    learnt: Facts,
    last_added: Facts,
    fence: Option<Reach>,
}

impl Clock {
    pub fn new(cluster_blocks: u32) -> Self {
        Self {
            id: ThreadId { block: 0, rank: 0 },
            cluster_blocks,
            grid: 0,
            cluster: 0,
            block: 0,
            warp: 0,
            lanes: (0, 0),
            learnt: NOTHING,
            acquired: [NOTHING; 2],
            fenced: [NOTHING; 2],
            new_fence: None,
        }
    }

    /// Whether program order or a recent barrier puts what `other` did at `time` before this thread.
    #[inline(always)]
    pub fn follows(&self, other: ThreadId, time: u64) -> bool {
        if other.block != self.id.block {
            return time < self.grid
                || time < self.cluster
                    && other.block / self.cluster_blocks == self.id.block / self.cluster_blocks;
        }
        time < self.block
            || other.rank == self.id.rank && time != UNFINISHED
            || (other.rank ^ self.id.rank) < WARP
                && (time < self.warp
                    || time < self.lanes.1 && self.lanes.0 >> (other.rank % WARP) & 1 != 0)
    }
}

pub(super) struct Order {
    pub now: u64,
    nodes: Vec<Node>,
    /// What has been released to each atomic, by its address, and by block if it is for only one.
    released: BTreeMap<(usize, Option<u32>), Facts>,
    search: Search,
}

/// The last search, which the next goes on with if it has the same root.
#[derive(Default)]
struct Search {
    root: Facts,
    found: BTreeMap<Threads, u64>,
    /// Nodes that were reached, with too many facts to copy.
    large: Vec<Facts>,
    /// A parent is older than its child, so taking the newest first visits no node twice.
    frontier: BTreeSet<Facts>,
}

impl Order {
    pub fn new() -> Self {
        Self {
            now: 1,
            nodes: vec![Node {
                made: 0,
                facts: Vec::new(),
                parents: [NOTHING; 2],
            }],
            released: BTreeMap::new(),
            search: Search::default(),
        }
    }

    /// Returns a time that is after every access so far, and not after any to come.
    #[inline(always)]
    pub fn tick(&mut self) -> u64 {
        self.now += 1;
        self.now
    }

    fn add(&mut self, facts: Vec<(Threads, u64)>, parents: [Facts; 2]) -> Facts {
        self.nodes.push(Node {
            made: self.now,
            facts,
            parents,
        });
        self.nodes.len() - 1
    }

    fn join(&mut self, a: Facts, b: Facts) -> Facts {
        match (a, b) {
            (NOTHING, only) | (only, NOTHING) => only,
            _ if a == b => a,
            _ => self.add(Vec::new(), [a, b]),
        }
    }

    /// Whether anything else that a thread has learnt puts what `other` did at `time` before it.
    pub fn has_learnt(&mut self, clock: &Clock, other: ThreadId, time: u64) -> bool {
        let search = &mut self.search;
        if search.root != clock.learnt {
            *search = Search {
                root: clock.learnt,
                frontier: [clock.learnt].into(),
                ..Search::default()
            };
        }
        let groups = groups_of(other, clock.cluster_blocks);
        let tells = |node: &Node| groups.iter().any(|group| time < node.until(group));
        let mut is_known = groups
            .iter()
            .any(|group| search.found.get(group).is_some_and(|&until| time < until))
            || search.large.iter().any(|&large| tells(&self.nodes[large]));
        while !is_known
            && let Some(&newest) = search.frontier.last()
            && time < self.nodes[newest].made
        {
            let node = &self.nodes[newest];
            search.frontier.pop_last();
            search.frontier.extend(node.parents);
            is_known = tells(node);
            if node.facts.len() > WARP as usize {
                search.large.push(newest);
                continue;
            }
            for &(threads, until) in &node.facts {
                let known = search.found.entry(threads).or_default();
                *known = until.max(*known);
            }
        }
        is_known
    }

    /// Adds what an arriving thread knows to a meeting's pool.
    #[inline(always)]
    pub fn arrive(&mut self, clock: &Clock, pool: &mut Pooled) {
        if clock.learnt != pool.last_added {
            pool.learnt = self.join(pool.learnt, clock.learnt);
            pool.last_added = clock.learnt;
        }
        if let Some(reach) = clock.new_fence {
            pool.fence = widest(pool.fence, reach);
        }
    }

    /// Adds what a thread has heard from others who arrived, at `since` or later, and went on.
    pub fn arrive_after(&mut self, clock: &Clock, pool: &mut Pooled, since: u64) {
        if clock.warp.max(clock.block) > since {
            let known = self.snapshot(clock);
            pool.learnt = self.join(pool.learnt, known);
        }
    }

    /// Closes a meeting at which every thread waited for the last.
    pub fn close(&mut self, pool: &mut Pooled) {
        pool.time = self.tick();
    }

    /// Closes a meeting that orders only what each of these threads did before its own time.
    pub fn close_each(
        &mut self,
        pool: &mut Pooled,
        arrivals: impl Iterator<Item = (ThreadId, u64)>,
    ) {
        let mut facts = Vec::from_iter(arrivals.map(|(thread, time)| (Threads::One(thread), time)));
        facts.sort_unstable();
        pool.learnt = self.add(facts, [pool.learnt, NOTHING]);
    }

    /// Gives a thread what its meeting pooled.
    pub fn leave(&mut self, clock: &mut Clock, group: Group, pool: &Pooled) {
        if pool.time == 0 {
            clock.learnt = self.join(clock.learnt, pool.learnt);
        } else {
            clock.learnt = pool.learnt;
            let time = pool.time;
            match group {
                Group::Lanes(mask) => clock.lanes = (mask, time),
                Group::Warp => clock.warp = time,
                Group::Block => clock.block = time,
                Group::Cluster => (clock.cluster, clock.block) = (time, time),
                Group::Grid => (clock.grid, clock.cluster, clock.block) = (time, time, time),
            }
        }
        // It is usual for each thread to fence, and for one to signal after a barrier.
        if let Some(reach) = pool.fence {
            self.fence(clock, reach);
            if !matches!(group, Group::Lanes(_) | Group::Warp) {
                clock.new_fence = None;
            }
        }
    }

    /// All that a thread knows, and all that it has done.
    fn snapshot(&mut self, clock: &Clock) -> Facts {
        let times = [self.tick(), clock.warp, clock.block, clock.cluster];
        let facts = groups_of(clock.id, clock.cluster_blocks)
            .into_iter()
            .zip(times);
        self.add(
            facts.filter(|&(_, time)| time > 0).collect(),
            [clock.learnt, NOTHING],
        )
    }

    pub fn fence(&mut self, clock: &mut Clock, reach: Reach) {
        let known = self.snapshot(clock);
        clock.fenced[..=reach as usize].fill(known);
        clock.new_fence = widest(clock.new_fence, reach);
    }

    /// A thread reads an atomic. No fence need follow: CUDA's own examples have none.
    #[inline(always)]
    pub fn acquire(&mut self, clock: &mut Clock, address: usize) {
        if self.released.is_empty() {
            return;
        }
        for (reach, block) in [Some(clock.id.block), None].into_iter().enumerate() {
            if let Some(&facts) = self.released.get(&(address, block))
                && facts != clock.acquired[reach]
            {
                clock.acquired[reach] = facts;
                clock.learnt = self.join(clock.learnt, facts);
            }
        }
    }

    /// A thread writes an atomic, which threads within `reach` may read.
    #[inline(always)]
    pub fn release(&mut self, clock: &Clock, address: usize, reach: Reach) {
        let [for_block, for_device] = clock.fenced;
        if for_block == NOTHING {
            return;
        }
        let for_device = if reach == Reach::Device {
            for_device
        } else {
            NOTHING
        };
        let for_block = if for_block == for_device {
            NOTHING
        } else {
            for_block
        };
        for (facts, block) in [(for_block, Some(clock.id.block)), (for_device, None)] {
            if facts != NOTHING {
                let before = self
                    .released
                    .get(&(address, block))
                    .copied()
                    .unwrap_or(NOTHING);
                let after = self.join(before, facts);
                self.released.insert((address, block), after);
            }
        }
    }
}

fn groups_of(thread: ThreadId, cluster_blocks: u32) -> [Threads; 4] {
    [
        Threads::One(thread),
        Threads::Warp(thread.block, thread.rank / WARP),
        Threads::Block(thread.block),
        Threads::Cluster(thread.block / cluster_blocks),
    ]
}

fn widest(a: Option<Reach>, b: Reach) -> Option<Reach> {
    if a == Some(Reach::Device) { a } else { Some(b) }
}
