//! Cooperative groups. The generated `cg` calls the method of the same name here.

use super::barrier::{self, Level};
use super::geometry::{Geometry, place, rank_of, volume, zip};
use super::launch::{position, with};
use super::warp::{self, LANES, Offer, Shuffle, each_lane};
use crate::{Dim3, WARP_SIZE};
use core::ops::{BitAnd, BitOr, BitXor};

#[track_caller]
fn geometry() -> Geometry {
    with("a cooperative group", |launch| launch.geometry)
}

/// The running launch, as the host would describe it.
#[track_caller]
pub(crate) fn this_grid() -> crate::Grid {
    let shape = geometry().shape;
    let mut grid =
        crate::Grid::new(shape.blocks, shape.threads).shared_memory(shape.shared_bytes as usize);
    (grid.cluster, grid.cooperative) = (shape.cluster, shape.cooperative);
    grid
}

/// Defines methods that report their caller's line.
macro_rules! methods {
    ($($(#[$doc:meta])* fn $name:ident $(<$type:ident: $bound:path>)? ($($parameters:tt)*) $(-> $result:ty)? $body:block)*) => {
        $($(#[$doc])* #[track_caller] pub fn $name $(<$type: $bound>)? ($($parameters)*) $(-> $result)? $body)*
    };
}

/// A block, a cluster or the grid: whole blocks.
#[derive(Clone, Copy)]
pub(crate) struct Blocks(Level);

pub(crate) const BLOCK: Blocks = Blocks(Level::Block);
pub(crate) const CLUSTER: Blocks = Blocks(Level::Cluster);
pub(crate) const GRID: Blocks = Blocks(Level::Grid);

impl Blocks {
    methods! {
        fn sync(self) { barrier::sync(self.0) }
        fn barrier_arrive(self) { barrier::arrive(self.0) }
        fn barrier_wait(self) { barrier::wait(self.0) }
        /// `launch` makes any launch cooperative whose kernel can sync the grid.
        fn is_valid(self) -> bool { true }

        fn dim_blocks(self) -> Dim3 {
            match self.0 {
                Level::Block => 1.into(),
                Level::Cluster => geometry().cluster,
                Level::Grid => geometry().shape.blocks,
            }
        }
        fn num_blocks(self) -> u64 { volume(self.dim_blocks()) }
        fn group_index(self) -> Dim3 { position(|at| at.block_idx) }
        fn block_index(self) -> Dim3 { zip(self.group_index(), self.dim_blocks(), |index, extent| index % extent) }
        fn block_rank(self) -> u64 { rank_of(self.block_index(), self.dim_blocks()) }

        fn dim_threads(self) -> Dim3 { zip(self.dim_blocks(), position(|at| at.block_dim), u32::wrapping_mul) }
        fn num_threads(self) -> u64 { self.num_blocks() * geometry().block_threads as u64 }
        fn thread_index(self) -> Dim3 {
            let (extent, index) = position(|at| (at.block_dim, at.thread_idx));
            place(self.block_index(), extent, index)
        }
        fn thread_rank(self) -> u64 {
            let (extent, index) = position(|at| (at.block_dim, at.thread_idx));
            self.block_rank() * volume(extent) + rank_of(index, extent)
        }

        fn dim_clusters(self) -> Dim3 { geometry().clusters }
        fn num_clusters(self) -> u64 { geometry().grid_clusters }
        fn cluster_index(self) -> Dim3 { zip(self.group_index(), geometry().cluster, |index, extent| index / extent) }
        fn cluster_rank(self) -> u64 { rank_of(self.cluster_index(), self.dim_clusters()) }
    }
}

/// A number that a group can exchange.
pub(crate) trait Value: Copy + PartialOrd + Default {
    fn encode(self) -> u64;
    fn decode(bits: u64) -> Self;
    fn plus(self, other: Self) -> Self;
}

pub(crate) trait Integer:
    Value + BitAnd<Output = Self> + BitOr<Output = Self> + BitXor<Output = Self>
{
}

macro_rules! values {
    ($($integer:ty),*; $($float:ty),*) => {
        $(impl Integer for $integer {}
        impl Value for $integer {
            fn encode(self) -> u64 { self as u64 }
            fn decode(bits: u64) -> Self { bits as Self }
            fn plus(self, other: Self) -> Self { self.wrapping_add(other) }
        })*
        $(impl Value for $float {
            fn encode(self) -> u64 { self.to_bits() as u64 }
            fn decode(bits: u64) -> Self { Self::from_bits(bits as _) }
            fn plus(self, other: Self) -> Self { self + other }
        })*
    };
}

values!(i32, u32, i64, u64; f32, f64);

/// A tile or a coalesced group.
#[derive(Clone, Copy)]
pub(crate) struct Lanes {
    mask: u32,
    lane: u32,
    is_tile: bool,
}

#[track_caller]
pub(crate) fn tile(size: u32) -> Lanes {
    let lane = position(|at| at.lane_id);
    Lanes {
        mask: u32::MAX >> (WARP_SIZE - size) << (lane & !(size - 1)),
        lane,
        is_tile: true,
    }
}

#[track_caller]
pub(crate) fn coalesced(mask: u32) -> Lanes {
    // CUDA treats a whole warp as a tile.
    Lanes {
        mask,
        lane: position(|at| at.lane_id),
        is_tile: mask == u32::MAX,
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Fold {
    Reduce,
    Inclusive,
    Exclusive,
}

macro_rules! folds {
    ($($bound:ident: $reduce:ident, $inclusive:ident, $exclusive:ident, $operator:expr;)*) => {$(
        folds!($bound, $operator, $reduce Reduce, $inclusive Inclusive, $exclusive Exclusive);
    )*};
    ($bound:ident, $operator:expr, $($name:ident $fold:ident),*) => {$(
        #[track_caller]
        pub fn $name<T: $bound>(self, value: T) -> T {
            self.fold(concat!("`", stringify!($name), "`"), Fold::$fold, value, $operator)
        }
    )*};
}

impl Lanes {
    methods! {
        fn sync(self) { warp::sync(self.mask) }
        fn thread_rank(self) -> u32 { (self.mask & ((1 << self.lane) - 1)).count_ones() }
        fn num_threads(self) -> u32 { self.mask.count_ones() }
        fn meta_group_rank(self) -> u32 { BLOCK.thread_rank() as u32 / self.num_threads() }
        fn meta_group_size(self) -> u32 { (BLOCK.num_threads() as u32).div_ceil(self.num_threads()) }

        fn any(self, predicate: bool) -> bool { warp::any(self.mask, predicate) }
        fn all(self, predicate: bool) -> bool { warp::all(self.mask, predicate) }
        fn ballot(self, predicate: bool) -> u32 { self.ranks(warp::ballot(self.mask, predicate)) }
        fn binary_partition(self, predicate: bool) -> u32 { warp::match_any(self.mask, predicate.into()) }
        fn labeled_partition(self, label: u32) -> u32 { warp::match_any(self.mask, label.into()) }
        fn match_any<T: Value>(self, value: T) -> u32 { self.ranks(warp::match_any(self.mask, value.encode())) }
        fn match_all<T: Value>(self, value: T) -> u32 {
            let alike = self.match_any(value);
            if alike.count_ones() == self.num_threads() { alike } else { 0 }
        }

        fn shfl<T: Value>(self, value: T, rank: u32) -> T { self.shuffle(Shuffle::Lane, value, rank) }
        fn shfl_up<T: Value>(self, value: T, delta: u32) -> T { self.shuffle(Shuffle::Up, value, delta) }
        fn shfl_down<T: Value>(self, value: T, delta: u32) -> T { self.shuffle(Shuffle::Down, value, delta) }
        fn shfl_xor<T: Value>(self, value: T, mask: u32) -> T { self.shuffle(Shuffle::Xor, value, mask) }
    }

    folds! {
        Value: reduce_add, inclusive_scan_add, exclusive_scan_add, T::plus;
        Value: reduce_min, inclusive_scan_min, exclusive_scan_min, |a, b| if b < a { b } else { a };
        Value: reduce_max, inclusive_scan_max, exclusive_scan_max, |a, b| if a < b { b } else { a };
        Integer: reduce_and, inclusive_scan_and, exclusive_scan_and, T::bitand;
        Integer: reduce_or, inclusive_scan_or, exclusive_scan_or, T::bitor;
        Integer: reduce_xor, inclusive_scan_xor, exclusive_scan_xor, T::bitxor;
    }

    /// Turns a bit for each lane into a bit for each rank.
    fn ranks(self, lanes: u32) -> u32 {
        let (mut ranks, mut rank) = (0, 0);
        each_lane(self.mask, |lane| {
            ranks |= (lanes >> lane & 1) << rank;
            rank += 1;
        });
        ranks
    }

    #[track_caller]
    fn shuffle<T: Value>(self, kind: Shuffle, value: T, n: u32) -> T {
        if self.is_tile {
            return T::decode(warp::shuffle_in_segments(
                kind,
                self.mask,
                self.num_threads(),
                value.encode(),
                n,
            ));
        }
        let rank = match kind {
            Shuffle::Up => self.thread_rank().checked_sub(n),
            Shuffle::Down => self.thread_rank().checked_add(n),
            Shuffle::Lane | Shuffle::Xor => Some(n),
        };
        let mut lanes = (0..WARP_SIZE).filter(|lane| self.mask >> lane & 1 != 0);
        let source = rank
            .and_then(|rank| lanes.nth(rank as usize))
            .unwrap_or(self.lane);
        T::decode(warp::take_from(
            "a shuffle",
            self.mask,
            value.encode(),
            source,
        ))
    }

    /// Combines values in the order that CUDA does, so that floats round alike: a tile reduces as a
    /// butterfly, and all else is a scan in steps that double.
    #[track_caller]
    fn fold<T: Value>(
        self,
        name: &'static str,
        fold: Fold,
        value: T,
        operator: fn(T, T) -> T,
    ) -> T {
        let result = warp::exchange(
            name,
            self.mask,
            Offer::of(value.encode()),
            &|offers, mask| {
                let (mut values, mut count) = ([T::default(); LANES], 0);
                each_lane(mask, |lane| {
                    values[count] = T::decode(offers[lane].value);
                    count += 1;
                });
                let is_butterfly = fold == Fold::Reduce && self.is_tile && count.is_power_of_two();
                let ranks = u32::MAX >> (LANES - count);
                for round in 0..count.next_power_of_two().ilog2() {
                    let before = values;
                    each_lane(ranks, |rank| {
                        if is_butterfly {
                            values[rank] =
                                operator(before[rank], before[rank ^ count >> (round + 1)]);
                        } else if rank >= 1 << round {
                            values[rank] = operator(before[rank], before[rank - (1 << round)]);
                        }
                    });
                }
                let mut rank = 0;
                each_lane(mask, |lane| {
                    let result = match fold {
                        Fold::Reduce if !is_butterfly => values[count - 1],
                        Fold::Reduce | Fold::Inclusive => values[rank],
                        Fold::Exclusive if rank == 0 => T::default(),
                        Fold::Exclusive => values[rank - 1],
                    };
                    offers[lane].value = result.encode();
                    rank += 1;
                });
            },
        );
        T::decode(result.value)
    }
}
