//! What the lanes of a warp do together.

use super::geometry::ThreadId;
use super::launch::{Launch, pause, with};
use super::missed::{Awaited, Wait};
use super::order::{Group, Pooled};
use super::{GARBAGE, Line};
use crate::{ErrorKind, WARP_SIZE};
use core::panic::Location;
use std::{format, vec::Vec};

pub(super) const LANES: usize = WARP_SIZE as usize;

/// What a lane brings to an operation, and then takes from it.
#[derive(Clone, Copy)]
pub(super) struct Offer {
    pub value: u64,
    /// The lane whose value it wants.
    pub source: u32,
    /// Fragments of matrices.
    pub words: [u32; 10],
}

impl Offer {
    #[inline(always)]
    pub const fn of(value: u64) -> Self {
        Self {
            value,
            source: 0,
            words: [0; 10],
        }
    }
}

/// Replaces the offers of the lanes in a mask with their results. The last lane to arrive runs it.
pub(super) type Combine<'a> = &'a dyn Fn(&mut [Offer; LANES], u32);

pub(super) struct Warp {
    offers: [Offer; LANES],
    fibers: [usize; LANES],
    /// What each lane's last `sync` pooled.
    pools: [Pooled; LANES],
    /// Operations that some lanes have reached. Lanes may meet from different lines, as from sm_70.
    meetings: Vec<Meeting>,
}

struct Meeting {
    name: &'static str,
    mask: u32,
    arrived: u32,
    pool: Pooled,
}

impl Warp {
    fn new() -> Self {
        Self {
            offers: [Offer::of(0); LANES],
            fibers: [0; LANES],
            pools: [Pooled::default(); LANES],
            meetings: Vec::new(),
        }
    }

    /// The index of a meeting, or the next index if no lane has reached it.
    fn find(&self, name: &str, mask: u32) -> usize {
        let (meetings, mut at) = (self.meetings.as_slice(), 0);
        while at < meetings.len() && !(meetings[at].mask == mask && meetings[at].name == name) {
            at += 1;
        }
        at
    }

    pub fn arrived(&self, name: &str, mask: u32) -> u32 {
        self.meetings
            .get(self.find(name, mask))
            .map_or(0, |meeting| meeting.arrived)
    }
}

/// Calls `f` with each lane of a mask, in order.
#[inline(always)]
pub(super) fn each_lane(mask: u32, mut f: impl FnMut(usize)) {
    let mut lane = 0;
    while lane < LANES {
        if mask >> lane & 1 != 0 {
            f(lane);
        }
        lane += 1;
    }
}

/// Waits for the lanes of `mask`, and returns this one's result. As on a GPU, it orders no memory.
#[track_caller]
pub(super) fn exchange(name: &'static str, mask: u32, offer: Offer, combine: Combine) -> Offer {
    let line = Location::caller();
    with(name, |launch| {
        launch.join_lanes(name, line, mask, offer, Some(combine))
    });
    pause();
    with(name, |launch| {
        let lane = launch.thread.position.lane_id as usize;
        launch.warp().offers[lane]
    })
}

#[track_caller]
pub(crate) fn sync(mask: u32) {
    let (name, line) = ("a warp's `sync`", Location::caller());
    with(name, |launch| {
        launch.join_lanes(name, line, mask, Offer::of(0), None)
    });
    pause();
    with(name, |launch| {
        let (lane, all) = (launch.thread.position.lane_id as usize, launch.lanes());
        let group = if mask & all == all {
            Group::Warp
        } else {
            Group::Lanes(mask)
        };
        let pool = launch.warp().pools[lane];
        launch.order.leave(&mut launch.thread.clock, group, &pool);
    });
}

/// Which lane a shuffle reads.
#[derive(Clone, Copy)]
pub(super) enum Shuffle {
    Lane,
    Up,
    Down,
    Xor,
}

macro_rules! shuffles {
    ($($name:ident: $kind:ident),*) => {$(
        /// `bounds` is PTX's operand, whose second byte has the bits that number a segment.
        #[track_caller]
        pub(crate) fn $name(mask: u32, value: u32, operand: u32, bounds: u32) -> u32 {
            shuffle_in_segments(Shuffle::$kind, mask, WARP_SIZE - (bounds >> 8), value as u64, operand) as u32
        }
    )*};
}

shuffles!(shuffle: Lane, shuffle_up: Up, shuffle_down: Down, shuffle_xor: Xor);

/// PTX's `shfl.sync`, in segments of `width` lanes.
#[track_caller]
pub(super) fn shuffle_in_segments(
    kind: Shuffle,
    mask: u32,
    width: u32,
    value: u64,
    operand: u32,
) -> u64 {
    let lane = with("a shuffle", |launch| launch.thread.position.lane_id);
    // The hardware reads five bits of the operand.
    let (first, n) = (lane & !(width - 1), operand % WARP_SIZE);
    let (name, source) = match kind {
        Shuffle::Lane => ("a shuffle", first + n % width),
        Shuffle::Up => (
            "a shuffle up",
            if lane >= first + n { lane - n } else { lane },
        ),
        Shuffle::Down => ("a shuffle down", lane + n),
        Shuffle::Xor => ("a shuffle by xor", lane ^ n),
    };
    take_from(
        name,
        mask,
        value,
        if source < first + width { source } else { lane },
    )
}

/// Returns the value of the lane `source`, or garbage if that takes no part.
#[track_caller]
pub(super) fn take_from(name: &'static str, mask: u32, value: u64, source: u32) -> u64 {
    let offer = Offer {
        source,
        ..Offer::of(value)
    };
    exchange(name, mask, offer, &|offers, mask| {
        let mut values = [u64::from_ne_bytes([GARBAGE; 8]); LANES];
        each_lane(mask, |lane| values[lane] = offers[lane].value);
        each_lane(mask, |lane| {
            offers[lane].value = values[offers[lane].source as usize]
        });
    })
    .value
}

#[track_caller]
pub(crate) fn ballot(mask: u32, predicate: bool) -> u32 {
    vote("`ballot`", mask, predicate)
}

#[track_caller]
pub(crate) fn any(mask: u32, predicate: bool) -> bool {
    vote("`any`", mask, predicate) != 0
}

#[track_caller]
pub(crate) fn all(mask: u32, predicate: bool) -> bool {
    vote("`all`", mask, !predicate) == 0
}

#[track_caller]
fn vote(name: &'static str, mask: u32, predicate: bool) -> u32 {
    exchange(name, mask, Offer::of(predicate as u64), &|offers, mask| {
        let mut votes = 0;
        each_lane(mask, |lane| votes |= offers[lane].value << lane);
        each_lane(mask, |lane| offers[lane].value = votes);
    })
    .value as u32
}

#[track_caller]
pub(crate) fn match_any(mask: u32, value: u64) -> u32 {
    exchange("a match", mask, Offer::of(value), &|offers, mask| {
        let before = *offers;
        each_lane(mask, |lane| {
            let mut alike = 0;
            each_lane(mask, |other| {
                alike |= ((before[other].value == before[lane].value) as u64) << other
            });
            offers[lane].value = alike;
        });
    })
    .value as u32
}

/// The lanes that reach this call, once the others have returned or wait elsewhere.
#[track_caller]
pub(crate) fn active() -> u32 {
    let (name, line) = ("the set of active lanes", Location::caller());
    with(name, |launch| {
        let (fiber, lane) = (launch.thread.fiber, launch.thread.position.lane_id);
        launch.warp().offers[lane as usize].value = 1 << lane;
        launch.fibers[fiber].wait =
            Some(Wait::new(&launch.thread, name, line, Awaited::ActiveLanes));
        launch.schedule.gathering.push(fiber);
    });
    pause();
    with(name, |launch| {
        let lane = launch.thread.position.lane_id as usize;
        launch.warp().offers[lane].value as u32
    })
}

/// Borrows the running thread's warp, and no other part of the launch.
macro_rules! warp {
    ($launch:expr) => {{
        let (warps, at) = (
            &mut $launch.blocks[$launch.thread.slot].warps,
            $launch.thread.clock.id.rank as usize / LANES,
        );
        if at >= warps.len() {
            warps.resize_with(at + 1, Warp::new);
        }
        &mut warps[at]
    }};
}

impl Launch {
    fn warp(&mut self) -> &mut Warp {
        warp!(self)
    }

    /// The lanes that the running thread's warp has. A block's last may have fewer than 32.
    pub(super) fn lanes(&self) -> u32 {
        let rest = self.geometry.block_threads - self.thread.clock.id.rank as usize / LANES * LANES;
        if rest >= LANES {
            u32::MAX
        } else {
            (1 << rest) - 1
        }
    }

    /// Brings the running thread to an operation, which is a `sync` if it combines nothing.
    fn join_lanes(
        &mut self,
        name: &'static str,
        line: Line,
        given: u32,
        offer: Offer,
        combine: Option<Combine>,
    ) {
        let (lane, all) = (self.thread.position.lane_id as usize, self.lanes());
        let mask = given & all;
        if self.is_over {
            return self.warp().offers[lane] = offer;
        }
        if mask >> lane & 1 == 0 {
            let message = format!(
                "it calls {name} with the mask {given:#x}, which lacks its own lane, {lane}"
            );
            return self.fail(line, ErrorKind::MissedBarrier, message);
        }
        self.fibers[self.thread.fiber].wait =
            Some(Wait::new(&self.thread, name, line, Awaited::Lanes(mask)));
        let warp = warp!(self);
        (warp.offers[lane], warp.fibers[lane]) = (offer, self.thread.fiber);
        let at = warp.find(name, mask);
        if at == warp.meetings.len() {
            warp.meetings.push(Meeting {
                name,
                mask,
                arrived: 0,
                pool: Pooled::default(),
            });
        }
        let meeting = &mut warp.meetings[at];
        meeting.arrived |= 1 << lane;
        if combine.is_none() {
            self.order.arrive(&self.thread.clock, &mut meeting.pool);
        }
        if meeting.arrived != mask {
            return;
        }

        let mut pool = warp.meetings.swap_remove(at).pool;
        if let Some(combine) = combine {
            combine(&mut warp.offers, mask);
        } else {
            self.order.close(&mut pool);
            if mask != all {
                // A clock has room for one part of the warp, and the next may be another.
                let (id, now) = (self.thread.clock.id, self.order.now);
                let lanes = (0..LANES as u16).filter(|lane| mask >> lane & 1 != 0);
                let threads = lanes.map(|other| ThreadId {
                    rank: id.rank - lane as u16 + other,
                    ..id
                });
                self.order
                    .close_each(&mut pool, threads.map(|thread| (thread, now)));
            }
            each_lane(mask, |lane| warp.pools[lane] = pool);
        }
        each_lane(mask, |lane| {
            self.schedule.ready.push_back(warp.fibers[lane])
        });
    }

    /// Lets one group of gathering lanes go on: those earliest in the source, which may catch up
    /// with the others, as a GPU's lanes do after a branch.
    pub(super) fn release_active_lanes(&mut self) {
        let place = |fiber: usize| {
            let wait = self.fibers[fiber].wait.expect("a gathering thread waits");
            let rank = wait.thread.rank as usize;
            ((wait.slot, rank / LANES, wait.line), rank % LANES)
        };
        let mut places: Vec<_> = self
            .schedule
            .gathering
            .iter()
            .map(|&fiber| (place(fiber), fiber))
            .collect();
        places.sort_unstable();
        let ((first @ (slot, warp, _), _), _) = places[0];
        let (group, rest) = places.split_at(places.partition_point(|((at, _), _)| *at == first));
        let mask = group
            .iter()
            .fold(0, |mask, ((_, lane), _)| mask | 1 << lane);
        for &((_, lane), fiber) in group {
            self.blocks[slot].warps[warp].offers[lane].value = mask;
            self.schedule.ready.push_back(fiber);
        }
        self.schedule.gathering = rest.iter().map(|&(_, fiber)| fiber).collect();
    }
}
