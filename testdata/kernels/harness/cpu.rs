//! Runs the kernels and prints what the GPU must compute:
//!
//!     cases HEX
//!     kernel NAME
//!     THREAD BITS KIND ULPS LINE
//!     ...

use crate::{BLOCK, Case, Kind, THREADS};
use core::{cell::Cell, fmt::Display, fmt::Write, panic::AssertUnwindSafe, panic::Location};
use std::{boxed::Box, panic, print, println, string::String, sync::Barrier, thread, vec::Vec};

#[path = "cases.rs"]
mod cases;

pub use std::alloc::System as Heap;

/// A thread's results, as they are printed.
pub struct Out(String);

impl Out {
    #[track_caller]
    pub(crate) fn push(&mut self, bits: u64, kind: Kind, ulps: u32) {
        let (thread, line) = (thread_index(), Location::caller().line());
        writeln!(self.0, "{thread} {bits} {kind:?} {ulps} {line}").unwrap();
    }
}

std::thread_local!(static THREAD: Cell<usize> = Cell::new(0));

// Blocks run one after another, so one of each serves them all.
static BARRIER: Barrier = Barrier::new(BLOCK);
static mut BLOCK_MEMORY: [u64; BLOCK] = [0; BLOCK];

pub fn thread_index() -> usize {
    THREAD.get()
}

pub fn sync_block() {
    BARRIER.wait();
}

pub fn block_memory() -> *mut u64 {
    (&raw mut BLOCK_MEMORY).cast()
}

type Kernel = fn(&Case, &mut Out);

pub fn main(kernels: &[(&str, Kernel)], barriers: bool, on_panic: Option<fn(&dyn Display)>) {
    match on_panic {
        Some(report) => panic::set_hook(Box::new(move |info| report(&info.payload_as_str().unwrap()))),
        None => {
            let print = panic::take_hook();
            panic::set_hook(Box::new(move |info| {
                print(info);
                std::process::exit(1)
            }))
        }
    }
    let cases: Vec<Case> = (0..THREADS).map(cases::case).collect();
    let bytes = unsafe { core::slice::from_raw_parts(cases.as_ptr().cast::<u8>(), size_of_val(&*cases)) };
    println!("cases {}", bytes.iter().map(|byte| std::format!("{byte:02x}")).collect::<String>());
    for &(name, kernel) in kernels {
        println!("kernel {name}");
        print!("{}", cases.chunks(BLOCK).map(|block| run_block(kernel, block, barriers)).collect::<String>());
    }
}

fn run_block(kernel: Kernel, block: &[Case], barriers: bool) -> String {
    let run = |case: &Case| {
        THREAD.set(case.thread as usize);
        let mut out = Out(String::new());
        let _ = panic::catch_unwind(AssertUnwindSafe(|| kernel(case, &mut out)));
        out.0
    };
    if !barriers {
        return block.iter().map(run).collect();
    }
    thread::scope(|scope| {
        let threads: Vec<_> = block.iter().map(|case| scope.spawn(move || run(case))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

#[macro_export]
macro_rules! entry_points {
    ($($kernel:ident),+) => {};
}

#[macro_export]
macro_rules! kernels {
    ($($kernel:ident),+; on panic call $report:ident) => {
        fn main() { $crate::main(&[$((stringify!($kernel), $kernel)),+], false, Some(|_| $report())) }
    };
    ($($kernel:ident),+; on panic $report:ident) => {
        fn main() { $crate::main(&[$((stringify!($kernel), $kernel)),+], false, Some($report)) }
    };
    ($($kernel:ident),+; with barriers) => {
        fn main() { $crate::main(&[$((stringify!($kernel), $kernel)),+], true, None) }
    };
    ($($kernel:ident),+ $(; then $dep:ident::$last:ident)?) => {
        fn main() {
            $crate::main(&[$((stringify!($kernel), $kernel)),+ $(, (stringify!($last), $dep::$last))?], false, None)
        }
    };
}
