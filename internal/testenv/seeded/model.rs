//! A module for ptxlink-device on the CPU, which defines there the functions that
//! the linker supplies for a GPU. Float methods need nothing, since `std`'s own take precedence.

extern crate std;

use harness::{BLOCK, THREADS, sync_block, thread_index};
use std::{collections::BTreeMap, sync::Arc, sync::Barrier, sync::Mutex};

macro_rules! model {
    ($([$($name:expr),+] ($($parameter:ident: $type:ty),*) $(-> $result:ty)? $body:block)*) => {$(
        const _: () = {
            #[unsafe(export_name = concat!("__ptxlink_", $($name),+))]
            unsafe extern "C" fn function($($parameter: $type),*) $(-> $result)? { unsafe { $body } }
        };
    )*};
}

macro_rules! registers {
    ($($name:literal: $x:expr, $others:literal;)*) => {$(model! {
        [$name, "_x"]() -> u32 { $x as u32 }
        [$name, "_y"]() -> u32 { $others }
        [$name, "_z"]() -> u32 { $others }
    })*};
}

registers! {
    "thread_idx": thread_index() % BLOCK, 0;
    "block_idx": thread_index() / BLOCK, 0;
    "block_dim": BLOCK, 1;
    "grid_dim": THREADS / BLOCK, 1;
}

fn lane() -> u32 {
    thread_index() as u32 % 32
}

/// What each thread of the block offers to the others. Blocks run one after another.
static OFFERS: Mutex<[u64; BLOCK]> = Mutex::new([0; BLOCK]);

fn exchange(value: u64, meet: impl Fn()) -> [u64; BLOCK] {
    OFFERS.lock().unwrap()[thread_index() % BLOCK] = value;
    meet();
    let offers = *OFFERS.lock().unwrap();
    meet();
    offers
}

fn count(predicate: u32) -> usize {
    exchange(predicate as u64, sync_block).iter().filter(|&&offer| offer != 0).count()
}

/// Returns each lane's value, once the lanes of the mask have all made the call.
fn in_warp(mask: u32, value: u64) -> [u64; 32] {
    static BARRIERS: Mutex<BTreeMap<(usize, u32), Arc<Barrier>>> = Mutex::new(BTreeMap::new());
    let warp = thread_index() % BLOCK / 32;
    let new = || Arc::new(Barrier::new(mask.count_ones() as usize));
    let barrier = BARRIERS.lock().unwrap().entry((warp, mask)).or_insert_with(new).clone();
    exchange(value, || drop(barrier.wait())).as_chunks().0[warp]
}

fn alike(mask: u32, value: u64, wanted: u64) -> u32 {
    let values = in_warp(mask, value);
    (0..32).filter(|&lane| values[lane] == wanted).fold(0, |bits, lane| bits | 1 << lane) & mask
}

/// Takes the value of the lane that `source` gives from the first of this lane's segment and the
/// segment's width. The shuffles of generated programs keep an xor within its segment.
fn shuffle(mask: u32, value: u32, bounds: u32, source: impl Fn(u32, u32) -> u32) -> u32 {
    let width = 32 - (bounds >> 8);
    let first = lane() / width * width;
    let (values, from) = (in_warp(mask, value as u64), source(first, width));
    if (first..first + width).contains(&from) { values[from as usize] as u32 } else { value }
}

/// As much as the harness's launches give.
static mut DYNAMIC: [u128; 256] = [0; 256];

model! {
    ["lane_id"]() -> u32 { lane() }
    ["global_index"]() -> usize { thread_index() }
    ["global_size"]() -> usize { THREADS }

    ["sync_threads"]() { sync_block() }
    ["sync_threads_count"](predicate: u32) -> u32 { count(predicate) as u32 }
    ["sync_threads_all"](predicate: u32) -> u32 { (count(predicate) == BLOCK) as u32 }
    ["sync_threads_any"](predicate: u32) -> u32 { (count(predicate) != 0) as u32 }

    ["sync_warp"](mask: u32) { in_warp(mask, 0); }
    ["vote_ballot"](mask: u32, predicate: u32) -> u32 { alike(mask, predicate as u64, 1) }
    ["vote_all"](mask: u32, predicate: u32) -> u32 { (alike(mask, predicate as u64, 0) == 0) as u32 }
    ["vote_any"](mask: u32, predicate: u32) -> u32 { (alike(mask, predicate as u64, 1) != 0) as u32 }
    ["match_any_u32"](mask: u32, value: u32) -> u32 { alike(mask, value as u64, value as u64) }
    ["match_any_u64"](mask: u32, value: u64) -> u32 { alike(mask, value, value) }
    ["shuffle"](mask: u32, value: u32, n: u32, bounds: u32) -> u32 { shuffle(mask, value, bounds, |first, width| first + n % width) }
    ["shuffle_up"](mask: u32, value: u32, n: u32, bounds: u32) -> u32 { shuffle(mask, value, bounds, |_, _| lane().wrapping_sub(n)) }
    ["shuffle_down"](mask: u32, value: u32, n: u32, bounds: u32) -> u32 { shuffle(mask, value, bounds, |_, _| lane() + n) }
    ["shuffle_xor"](mask: u32, value: u32, n: u32, bounds: u32) -> u32 { shuffle(mask, value, bounds, |_, _| lane() ^ n) }

    ["dynamic_shared"]() -> *mut u8 { (&raw mut DYNAMIC).cast() }
    ["dynamic_shared_size"]() -> u32 { size_of::<[u128; 256]>() as u32 }
}

macro_rules! copies {
    ($($size:literal)*) => {$(model! {
        ["copy_async_", $size](to: *mut u8, from: *const u8, bytes: u32) {
            to.write_bytes(0, $size);
            to.copy_from(from, bytes as usize)
        }
    })*};
}

copies!(4 8 16);

/// What only orders accesses. The model's copies are done at once, and its locks order the rest.
macro_rules! orderings {
    ($($name:literal)*) => {$(model! { [$name]() {} })*};
}

orderings!("fence_block" "fence_device" "fence_system" "copy_async_commit" "copy_async_wait_all");
orderings!("copy_async_wait_0" "copy_async_wait_1" "copy_async_wait_2" "copy_async_wait_3");
orderings!("copy_async_wait_4" "copy_async_wait_5" "copy_async_wait_6" "copy_async_wait_7");

fn update<T: Copy>(address: *mut T, new: impl Fn(T) -> T) -> T {
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock().unwrap();
    unsafe { address.replace(new(*address)) }
}

macro_rules! updates {
    ($type:ty: $($name:expr, |$old:ident, $value:ident| $new:expr;)*) => {$(model! {
        ["atomic_", $name, "_block"](address: *mut $type, $value: $type) -> $type { update(address, |$old| $new) }
        ["atomic_", $name, "_device"](address: *mut $type, $value: $type) -> $type { update(address, |$old| $new) }
    })*};
}

macro_rules! accesses {
    ($scope:literal: $($type:ident)*) => {$(model! {
        ["atomic_load_", stringify!($type), $scope](address: *mut $type) -> $type { update(address, |old| old) }
        ["atomic_store_", stringify!($type), $scope](address: *mut $type, value: $type) { update(address, |_| value); }
        ["atomic_cas_", stringify!($type), $scope](address: *mut $type, current: $type, new: $type) -> $type {
            update(address, |old| if old == current { new } else { old })
        }
    })*};
}

accesses!("_block": u16 u32 u64);
accesses!("_device": u16 u32 u64);

macro_rules! words {
    ($($unsigned:ident $signed:ident $float:ident),*) => {$(
        updates! { $unsigned:
            concat!("add_", stringify!($unsigned)), |a, b| a.wrapping_add(b);
            concat!("and_", stringify!($unsigned)), |a, b| a & b;
            concat!("or_", stringify!($unsigned)), |a, b| a | b;
            concat!("xor_", stringify!($unsigned)), |a, b| a ^ b;
            concat!("swap_", stringify!($unsigned)), |_a, b| b;
            concat!("min_", stringify!($unsigned)), |a, b| a.min(b);
            concat!("max_", stringify!($unsigned)), |a, b| a.max(b);
            concat!("add_", stringify!($float)), |a, b| ($float::from_bits(a) + $float::from_bits(b)).to_bits();
        }
        updates! { $signed:
            concat!("min_", stringify!($signed)), |a, b| a.min(b);
            concat!("max_", stringify!($signed)), |a, b| a.max(b);
        }
    )*};
}

words!(u32 i32 f32, u64 i64 f64);

/// A float of 16 bits. An `f32` has bits enough that working in it rounds as if only once.
struct Format {
    widen: fn(u16) -> f32,
    narrow: fn(f32) -> u16,
}

const HALF: Format = Format { widen: |bits| f16::from_bits(bits) as f32, narrow: |x| (x as f16).to_bits() };

const BRAIN: Format = Format {
    widen: |bits| f32::from_bits((bits as u32) << 16),
    narrow: |x| if x.is_nan() { 0x7fff } else { ((x.to_bits() + 0x7fff + (x.to_bits() >> 16 & 1)) >> 16) as u16 },
};

impl Format {
    fn one(&self, a: u16, b: u16, operation: fn(f32, f32) -> f32) -> u16 {
        (self.narrow)(operation((self.widen)(a), (self.widen)(b)))
    }

    fn two(&self, a: u32, b: u32, operation: fn(f32, f32) -> f32) -> u32 {
        (self.one((a >> 16) as u16, (b >> 16) as u16, operation) as u32) << 16 | self.one(a as u16, b as u16, operation) as u32
    }
}

macro_rules! formats {
    ($($suffix:literal $format:ident),*) => {$(
        formats!($suffix $format: "add" +, "sub" -, "mul" *, "div" /);
        updates!(u16: concat!("add_", $suffix), |a, b| $format.one(a, b, |x, y| x + y););
        updates!(u32: concat!("add_", $suffix, "x2"), |a, b| $format.two(a, b, |x, y| x + y););
        model! {
            ["widen_", $suffix](a: u16) -> f32 { ($format.widen)(a) }
            ["narrow_", $suffix](x: f32) -> u16 { ($format.narrow)(x) }
            ["narrow_", $suffix, "x2"](x: f32, y: f32) -> u32 { (($format.narrow)(y) as u32) << 16 | ($format.narrow)(x) as u32 }
            ["neg_", $suffix](a: u16) -> u16 { a ^ 0x8000 }
            ["neg_", $suffix, "x2"](a: u32) -> u32 { a ^ 0x8000_8000 }
            ["abs_", $suffix](a: u16) -> u16 { a & 0x7fff }
            ["abs_", $suffix, "x2"](a: u32) -> u32 { a & 0x7fff_7fff }
        }
    )*};
    ($suffix:literal $format:ident: $($name:literal $operator:tt),*) => {$(model! {
        [$name, "_", $suffix](a: u16, b: u16) -> u16 { $format.one(a, b, |x, y| x $operator y) }
        [$name, "_", $suffix, "x2"](a: u32, b: u32) -> u32 { $format.two(a, b, |x, y| x $operator y) }
    })*};
}

formats!("f16" HALF, "bf16" BRAIN);
