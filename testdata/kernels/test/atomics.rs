//! Every atomic operation, width and ordering. Narrow neighbours share a word, and so contend.
#![no_std]

use core::sync::atomic::{Ordering::*, *};
use harness::*;

kernels!(own_slot, contend, read);

macro_rules! operate {
    ($case:ident, $out:ident: $($atomic:ident $int:ty),*) => {$({
        static SLOTS: [$atomic; THREADS] = [const { $atomic::new(5) }; THREADS];
        let (slot, a, b) = (&SLOTS[$case.thread as usize], $case.a as $int, $case.b as $int);
        for old in [
            slot.fetch_add(a, Relaxed), slot.fetch_sub(b, Acquire), slot.fetch_xor(a, Release),
            slot.fetch_or(b, AcqRel), slot.fetch_nand(a, SeqCst), slot.fetch_and(b, SeqCst),
            slot.fetch_max(a, AcqRel), slot.fetch_min(b, Release), slot.swap(a, SeqCst), slot.load(Acquire),
            slot.compare_exchange(b, 9, SeqCst, Acquire).unwrap_or_else(|old| !old), slot.load(SeqCst),
        ] {
            $out.int(old as u64);
        }
        slot.store(b, SeqCst);
        fence(AcqRel);
        compiler_fence(SeqCst);
        $out.int(slot.load(Relaxed) as u64);
    })*};
}

fn own_slot(case: &Case, out: &mut Out) {
    operate!(case, out: AtomicU8 u8, AtomicI8 i8, AtomicI16 i16);
    operate!(case, out: AtomicU32 u32, AtomicI32 i32, AtomicU64 u64, AtomicIsize isize);
}

static BYTE: AtomicU8 = AtomicU8::new(0);
static HALF: AtomicU16 = AtomicU16::new(0);
static WORD: AtomicU32 = AtomicU32::new(0);
static LARGEST: AtomicU64 = AtomicU64::new(0);
static PARITY: AtomicBool = AtomicBool::new(false);
static POINTER: AtomicPtr<u64> = AtomicPtr::new(core::ptr::null_mut());
static ANSWER: u64 = 42;

fn contend(case: &Case, _: &mut Out) {
    BYTE.fetch_add(case.seed as u8, AcqRel);
    HALF.fetch_xor(case.seed as u16, SeqCst);
    WORD.fetch_add(case.thread, Release);
    LARGEST.fetch_max(case.seed, Acquire);
    PARITY.fetch_xor(case.thread % 3 == 1, SeqCst);
    POINTER.swap((&raw const ANSWER).cast_mut(), AcqRel);
}

fn read(_: &Case, out: &mut Out) {
    out.int(BYTE.load(SeqCst) as u64);
    out.int(HALF.load(Acquire) as u64);
    out.int(WORD.load(Relaxed) as u64);
    out.int(LARGEST.load(SeqCst));
    out.int(PARITY.load(SeqCst) as u64);
    out.int(unsafe { *POINTER.load(Acquire) });
}
