//! Calls every wrapper and records each result, in the order of conformance.cu.
//! Each call stands between two tests of one condition, which leads rustc to
//! copy it onto both paths.
#![no_std]
#![feature(abi_ptx, stdarch_nvptx)]
#![allow(unused)]

mod cg;
use cg::*;
use core::arch::nvptx::*;

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    unsafe { trap() }
}

trait Bits: Copy {
    fn bits(self) -> u64;
}

macro_rules! bits {
    ($($t:ty: $x:ident => $bits:expr),*) => {$(
        impl Bits for $t {
            #[inline(always)]
            fn bits(self) -> u64 { let $x = self; $bits }
        }
    )*};
}

bits!((): _x => 0, bool: x => x as u64, i32: x => x as u32 as u64, u32: x => x as u64, i64: x => x as u64, u64: x => x,
    f32: x => x.to_bits() as u64, f64: x => x.to_bits(), Dim3: d => d.x as u64 | (d.y as u64) << 20 | (d.z as u64) << 40);

struct Thread {
    next: *mut u64, // where its next result goes
    mail: *mut u64, // a word for each thread, and then a scratch word for each
    id: u32,
    count: u32,
    seed: u64,
    seeds: *const u64,
    divergence: u32, // the bits of a seed that send a thread the other way
}

impl Thread {
    #[inline(always)]
    unsafe fn new(out: *mut u64, mail: *mut u64, seeds: *const u64, divergence: u32) -> Thread {
        unsafe {
            let block = (_block_idx_z() * _grid_dim_y() + _block_idx_y()) * _grid_dim_x() + _block_idx_x();
            let size = _block_dim_x() * _block_dim_y() * _block_dim_z();
            let id = (block * size + (_thread_idx_z() * _block_dim_y() + _thread_idx_y()) * _block_dim_x() + _thread_idx_x()) as u32;
            let count = (size * _grid_dim_x() * _grid_dim_y() * _grid_dim_z()) as u32;
            Thread { next: out.add(id as usize), mail, id, count, seed: *seeds.add(id as usize), seeds, divergence }
        }
    }

    #[inline(always)]
    fn put(&mut self, bits: u64) {
        unsafe {
            *self.next = bits;
            self.next = self.next.add(self.count as usize);
        }
    }

    #[inline(always)]
    fn post(&self, word: u32, value: u64) {
        unsafe { self.mail.add(word as usize).write_volatile(value) }
    }
}

macro_rules! between {
    ($t:ident, $call:expr) => {{
        // Read afresh, since rustc does not follow one condition through a long kernel.
        let diverges = unsafe { $t.seeds.add($t.id as usize).read_volatile() } as u32 & $t.divergence != 0;
        if diverges { $t.post($t.count + $t.id, 1) }
        let result = $call;
        if diverges { $t.post($t.count + $t.id, 2) }
        result
    }};
}

macro_rules! record {
    ($t:ident: $($call:expr),*) => {$(
        let result = between!($t, $call);
        $t.put(result.bits());
    )*};
}

/// Records what `peer` wrote before the barrier. Half of the threads write late.
macro_rules! exchange {
    ($t:ident, $peer:expr, $round:expr, $barrier:expr) => {{
        let peer = $peer;
        for _ in 0..if $t.id < peer { 200 } else { 0 } {
            $t.post($t.count + $t.id, 3);
        }
        $t.post($t.id, $t.seed + $round);
        between!($t, $barrier);
        $t.put(unsafe { $t.mail.add(peer as usize).read_volatile() });
        between!($t, $barrier);
    }};
}

macro_rules! kernel {
    ($t:ident, $body:block) => {
        #[unsafe(no_mangle)]
        pub unsafe extern "ptx-kernel" fn check(out: *mut u64, mail: *mut u64, seeds: *const u64, divergence: u32) {
            let mut $t = unsafe { Thread::new(out, mail, seeds, divergence) };
            $body
        }
    };
}

macro_rules! numbers {
    ($t:ident, $g:ident, $($value:expr),*) => {$(
        let (v, rank) = ($value, ($t.seed >> 8) as u32 % $g.num_threads());
        let (few, same) = (if $t.seed & 16 == 0 { v } else { Default::default() }, $g.shfl(v, 0));
        record!($t: $g.shfl(v, rank), $g.shfl_up(v, 1), $g.shfl_down(v, 3),
            $g.match_any(few), $g.match_all(few), $g.match_all(same),
            $g.reduce_add(v), $g.inclusive_scan_add(v), $g.exclusive_scan_add(v),
            $g.reduce_min(v), $g.inclusive_scan_min(v), $g.exclusive_scan_min(v),
            $g.reduce_max(v), $g.inclusive_scan_max(v), $g.exclusive_scan_max(v));
    )*};
}

macro_rules! integers {
    ($t:ident, $g:ident, $($value:expr),*) => {$(
        let v = $value;
        record!($t: $g.reduce_and(v), $g.inclusive_scan_and(v), $g.exclusive_scan_and(v),
            $g.reduce_or(v), $g.inclusive_scan_or(v), $g.exclusive_scan_or(v),
            $g.reduce_xor(v), $g.inclusive_scan_xor(v), $g.exclusive_scan_xor(v));
    )*};
}

macro_rules! warp_group {
    ($t:ident, $g:ident) => {
        let (s, vote) = ($t.seed, $t.seed & 2 != 0);
        record!($t: $g.thread_rank(), $g.num_threads(), $g.any(vote), $g.all(vote), $g.ballot(vote));
        let half = between!($t, $g.binary_partition(vote));
        let third = between!($t, $g.labeled_partition(s as u32 % 3));
        record!($t: half.thread_rank(), half.num_threads(), third.thread_rank(), third.num_threads());
        exchange!($t, $g.shfl($t.id, $g.num_threads() - 1 - $g.thread_rank()), 1, $g.sync());
        numbers!($t, $g, s as i32, s as u32, s as i64, s, s as i32 as f32, s as i64 as f64);
        integers!($t, $g, s as i32, s as u32, s as i64, s);
    };
}

macro_rules! tile {
    ($n:literal) => {
        kernel!(t, {
            let g = this_thread_block().tiled_partition::<$n>();
            warp_group!(t, g);
            let (s, m) = (t.seed, $n - 1);
            record!(t: g.meta_group_rank(), g.meta_group_size(), g.shfl_xor(s as i32, m), g.shfl_xor(s as u32, m), g.shfl_xor(s as i64, m),
                g.shfl_xor(s, m), g.shfl_xor(s as i32 as f32, m), g.shfl_xor(s as i64 as f64, m));
        });
    };
}

macro_rules! coalesced {
    () => {
        kernel!(t, {
            // Every other warp stays whole, which C++ treats apart.
            if (t.id & 32 == 0) | (t.seed % 5 < 3) {
                let g = coalesced_threads();
                warp_group!(t, g);
            }
        });
    };
}

/// The one call whose result depends on which threads share a copy of it.
macro_rules! gathering {
    () => {
        kernel!(t, {
            if t.seed % 5 < 3 {
                let g = between!(t, coalesced_threads());
                record!(t: g.thread_rank(), g.num_threads(), g.reduce_add(t.id));
            }
        });
    };
}

macro_rules! block {
    () => {
        kernel!(t, {
            let g = this_thread_block();
            record!(t: g.thread_rank(), g.num_threads(), g.thread_index(), g.dim_threads(), g.group_index());
            let peer = t.id - 2 * g.thread_rank() + g.num_threads() - 1;
            exchange!(t, peer, 1, g.sync());
            exchange!(t, peer, 2, { g.barrier_arrive(); g.barrier_wait() });
            exchange!(t, peer, 3, unsafe { _syncthreads() });
        });
    };
}

macro_rules! cluster {
    () => {
        kernel!(t, {
            let g = this_cluster();
            record!(t: g.thread_rank(), g.num_threads(), g.thread_index(), g.dim_threads(),
                g.block_rank(), g.num_blocks(), g.block_index(), g.dim_blocks());
            let grid = this_grid();
            record!(t: grid.is_valid(), grid.cluster_rank(), grid.num_clusters(), grid.cluster_index(), grid.dim_clusters());
            // The next block along x is in the same cluster.
            let peer = t.id ^ this_thread_block().num_threads();
            exchange!(t, peer, 1, g.sync());
            exchange!(t, peer, 2, { between!(t, g.barrier_arrive()); g.barrier_wait() });
        });
    };
}

mod bare {
    unsafe extern "C" {
        pub safe fn this_grid() -> usize;
        pub safe fn sync(grid: usize);
        pub safe fn is_valid(grid: usize) -> i32;
    }
}

macro_rules! grid {
    () => {
        kernel!(t, {
            let (g, handle) = (between!(t, this_grid()), between!(t, bare::this_grid()));
            record!(t: g.is_valid(), bare::is_valid(handle), g.thread_rank(), g.num_threads(), g.thread_index(), g.dim_threads(),
                g.block_rank(), g.num_blocks(), g.block_index(), g.dim_blocks());
            let peer = t.count - 1 - t.id;
            exchange!(t, peer, 1, g.sync());
            exchange!(t, peer, 2, { let token = between!(t, g.barrier_arrive()); g.barrier_wait(token) });
            exchange!(t, peer, 3, bare::sync(handle));
        });
    };
}

// The test appends a call of one of these macros.
