//! Who last used each place in memory.
//!
//! A place keeps its last write, two reads and two atomic operations. The two are from threads as
//! far apart as there have been, so that a barrier which orders both has ordered the others too.

use super::order::{Clock, Order, UNFINISHED};
use super::{GARBAGE, Line, geometry::ThreadId};
use crate::WARP_SIZE;
use core::{iter, mem, panic::Location};
use std::{boxed::Box, vec::Vec};

/// The bytes that a [`Page`] stands for. Shared memory has pages to itself.
pub(super) const PAGE: usize = 1024;

/// A page's places are as large as its accesses allow, up to 2 to this power.
const WIDEST: u32 = 4;

/// How a thread uses memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Access {
    Read,
    Write,
    /// An atomic operation that reads and writes.
    Atomic,
    AtomicLoad,
    AtomicStore,
    /// The start of an asynchronous copy to it.
    CopyStart,
    /// The end of that copy.
    CopyEnd,
}

/// One access.
#[derive(Clone, Copy)]
pub(super) struct Stamp {
    pub time: u64,
    pub line: Line,
    block: u32,
    rank: u16,
    pub access: Access,
    /// Whether it is atomic only for the threads of its block.
    pub is_for_block: bool,
}

const NEVER: Stamp = Stamp {
    time: 0,
    line: Location::caller(),
    block: 0,
    rank: 0,
    access: Access::Read,
    is_for_block: false,
};

impl Stamp {
    #[inline(always)]
    pub fn new(thread: ThreadId, now: u64, line: Line, access: Access, is_for_block: bool) -> Self {
        let time = if let Access::CopyStart = access {
            UNFINISHED
        } else {
            now
        };
        Self {
            time,
            line,
            block: thread.block,
            rank: thread.rank,
            access,
            is_for_block,
        }
    }

    #[inline(always)]
    pub fn thread(&self) -> ThreadId {
        ThreadId {
            block: self.block,
            rank: self.rank,
        }
    }

    /// The level of the smallest barrier that two threads share.
    #[inline(always)]
    fn distance(&self, other: &Self) -> u8 {
        if self.block != other.block {
            2
        } else {
            ((self.rank ^ other.rank) >= WARP_SIZE as u16) as u8
        }
    }
}

/// What an access comes to.
pub(super) enum Verdict {
    Global,
    Shared,
    Unwritten,
    Race { earlier: Stamp, is_shared: bool },
}

struct Page {
    number: usize,
    next: Option<Box<Page>>,
    is_shared: bool,
    /// Stamps from before this time are void. It spares clearing shared memory's for each block.
    since: u64,
    /// A place has 2 to this power bytes.
    shift: u32,
    writes: Box<[Stamp]>,
    /// These are empty until there is such an access. An atomic load is among the reads.
    reads: Box<[[Stamp; 2]]>,
    atomics: Box<[[Stamp; 2]]>,
}

/// A hash table of pages. `HashMap` takes twenty times as long when it is not optimised.
pub(super) struct Shadow {
    buckets: Box<[Option<Box<Page>>]>,
    pages: usize,
}

impl Shadow {
    pub fn new() -> Self {
        Self::with_buckets(61)
    }

    fn with_buckets(count: usize) -> Self {
        Self {
            buckets: iter::repeat_with(|| None).take(count).collect(),
            pages: 0,
        }
    }

    #[inline(always)]
    fn page(&mut self, number: usize) -> &mut Page {
        if self.pages > self.buckets.len() {
            self.grow();
        }
        let mut link = &mut self.buckets[number % self.buckets.len()];
        loop {
            match link {
                Some(page) if page.number == number => break,
                Some(page) => link = &mut page.next,
                None => {
                    self.pages += 1;
                    *link = Some(Page::new(number));
                    break;
                }
            }
        }
        match link {
            Some(page) => page,
            None => unreachable!(),
        }
    }

    fn grow(&mut self) {
        let mut larger = Self::with_buckets(self.buckets.len() * 4 + 1).buckets;
        for mut chain in mem::take(&mut self.buckets) {
            while let Some(mut page) = chain {
                let bucket = &mut larger[page.number % larger.len()];
                chain = mem::replace(&mut page.next, bucket.take());
                *bucket = Some(page);
            }
        }
        self.buckets = larger;
    }

    /// Has whole pages be shared memory that nothing has used before `now`.
    pub fn clear_shared(&mut self, address: usize, size: usize, now: u64) {
        for number in address / PAGE..(address + size) / PAGE {
            let page = self.page(number);
            (page.is_shared, page.since) = (true, now);
        }
    }

    /// Checks an access against earlier ones, and records it.
    #[inline(always)]
    pub fn access(
        &mut self,
        mut address: usize,
        size: usize,
        new: &Stamp,
        clock: &Clock,
        order: &mut Order,
    ) -> Verdict {
        let end = address + size;
        let mut verdict = Verdict::Global;
        while address < end {
            let page = self.page(address / PAGE);
            let first = address % PAGE;
            let last = if end - address < PAGE - first {
                first + (end - address)
            } else {
                PAGE
            };
            if (first | last) & ((1 << page.shift) - 1) != 0 || page.writes.is_empty() {
                page.divide((first | last).trailing_zeros().min(page.shift));
            }
            if page.is_shared
                && let Verdict::Global = verdict
            {
                verdict = Verdict::Shared;
            }
            let mut place = first >> page.shift;
            while place < last >> page.shift {
                if let Some(earlier) = page.conflict(place, new, clock, order) {
                    return Verdict::Race {
                        earlier: *earlier,
                        is_shared: page.is_shared,
                    };
                }
                if page.is_shared
                    && page.writes[place].time < page.since
                    && page.reads_nothing(place, new)
                {
                    verdict = Verdict::Unwritten;
                }
                page.record(place, new, clock);
                place += 1;
            }
            address += last - first;
        }
        verdict
    }
}

impl Page {
    fn new(number: usize) -> Box<Self> {
        Box::new(Self {
            number,
            next: None,
            is_shared: false,
            since: 1,
            shift: WIDEST,
            writes: Box::default(),
            reads: Box::default(),
            atomics: Box::default(),
        })
    }

    /// Makes the places smaller. Each part has the history of the whole.
    fn divide(&mut self, shift: u32) {
        fn repeat_each<T: Copy>(items: &mut Box<[T]>, times: usize) {
            *items = items
                .iter()
                .flat_map(|&item| iter::repeat_n(item, times))
                .collect::<Vec<_>>()
                .into();
        }
        if self.writes.is_empty() {
            self.writes = [NEVER].repeat(PAGE >> shift).into();
        } else {
            repeat_each(&mut self.writes, 1 << (self.shift - shift));
            repeat_each(&mut self.reads, 1 << (self.shift - shift));
            repeat_each(&mut self.atomics, 1 << (self.shift - shift));
        }
        self.shift = shift;
    }

    /// An earlier access that races with a new one.
    #[inline(always)]
    fn conflict(
        &self,
        place: usize,
        new: &Stamp,
        clock: &Clock,
        order: &mut Order,
    ) -> Option<&Stamp> {
        let write = &self.writes[place];
        if self.races(write, new, clock, order) {
            return Some(write);
        }
        let only_reads = matches!(new.access, Access::Read | Access::AtomicLoad);
        if !only_reads && place < self.reads.len() {
            let [a, b] = &self.reads[place];
            if self.races(a, new, clock, order) {
                return Some(a);
            } else if self.races(b, new, clock, order) {
                return Some(b);
            }
        }
        if place < self.atomics.len() {
            let [a, b] = &self.atomics[place];
            if self.races(a, new, clock, order) {
                return Some(a);
            } else if self.races(b, new, clock, order) {
                return Some(b);
            }
        }
        None
    }

    /// Whether two accesses race, given that one of them writes.
    #[inline(always)]
    fn races(&self, old: &Stamp, new: &Stamp, clock: &Clock, order: &mut Order) -> bool {
        use Access::*;
        if old.time < self.since || clock.follows(old.thread(), old.time) {
            return false;
        }
        let is_exempt = match (old.access, new.access) {
            (Atomic | AtomicLoad | AtomicStore, Atomic | AtomicLoad | AtomicStore) => {
                old.block == new.block || !(old.is_for_block || new.is_for_block)
            }
            (CopyStart, CopyEnd) => true,
            _ => false,
        };
        !is_exempt && !order.has_learnt(clock, old.thread(), old.time)
    }

    /// Whether an access reads a place of shared memory that has had no plain write, nor any other.
    fn reads_nothing(&self, place: usize, new: &Stamp) -> bool {
        if !matches!(
            new.access,
            Access::Read | Access::Atomic | Access::AtomicLoad
        ) || place < self.atomics.len() && self.atomics[place][0].time >= self.since
        {
            return false;
        }
        // A write through a raw pointer leaves no stamp, but it shows.
        let start =
            core::ptr::with_exposed_provenance::<u8>(self.number * PAGE + (place << self.shift));
        // SAFETY: the page is of a `Region`, which lasts as long as the launch.
        let bytes = unsafe { core::slice::from_raw_parts(start, 1 << self.shift) };
        bytes.iter().all(|&byte| byte == GARBAGE)
    }

    #[inline(always)]
    fn record(&mut self, place: usize, new: &Stamp, clock: &Clock) {
        let pairs = match new.access {
            Access::Write | Access::CopyStart | Access::CopyEnd => {
                return self.writes[place] = *new;
            }
            Access::Read | Access::AtomicLoad => &mut self.reads,
            Access::Atomic | Access::AtomicStore => &mut self.atomics,
        };
        if place >= pairs.len() {
            *pairs = [[NEVER; 2]].repeat(self.writes.len()).into();
        }
        let [a, b] = &mut pairs[place];
        if a.time < self.since || clock.follows(a.thread(), a.time) {
            *a = *new;
        } else if b.time < self.since
            || clock.follows(b.thread(), b.time)
            || new.distance(a) >= b.distance(a)
        {
            *b = *new;
        }
    }
}
