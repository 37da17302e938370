//! Clocks, and sleep.
//!
//! On the host there is one clock, which gains a tick with each reading and with each nanosecond of
//! sleep. So a loop that waits for time ends, and `emulate` stays deterministic.
//!
//! ```
//! use ptxlink_device::time;
//!
//! let start = time::global_timer();
//! while time::global_timer() - start < 1000 {
//!     time::nanosleep(100);
//! }
//! ```

#[cfg(target_arch = "nvptx64")]
use crate::ptx;

#[cfg(not(target_arch = "nvptx64"))]
fn advance(ticks: u64) -> u64 {
    std::thread_local!(static NOW: core::cell::Cell<u64> = const { core::cell::Cell::new(0) });
    NOW.set(NOW.get() + ticks);
    NOW.get()
}

macro_rules! clocks {
    ($($(#[$doc:meta])* $name:ident -> $type:ident, $class:ident $register:literal;)*) => {$(
        $(#[$doc])*
        #[inline(always)]
        pub fn $name() -> $type {
            #[cfg(not(target_arch = "nvptx64"))]
            let now = advance(1) as $type;
            #[cfg(target_arch = "nvptx64")]
            let now;
            // With no options, the accesses that it times stay on their own side of it.
            #[cfg(target_arch = "nvptx64")]
            unsafe { ptx!(concat!("mov.", stringify!($type), " {}, %", $register, ";"), out($class) now) };
            now
        }
    )*};
}

clocks! {
    /// The low bits of this multiprocessor's count of cycles: `clock()`.
    clock -> u32, reg32 "clock";
    /// This multiprocessor's count of cycles: `clock64()`.
    clock64 -> u64, reg64 "clock64";
    /// Nanoseconds by a clock that the whole GPU shares, and that moves in larger steps: `%globaltimer`.
    global_timer -> u64, reg64 "globaltimer";
}

/// Lets other threads run, for up to twice so many nanoseconds and at most a millisecond: `__nanosleep`.
#[inline(always)]
#[track_caller]
pub fn nanosleep(nanoseconds: u32) {
    #[cfg(not(target_arch = "nvptx64"))]
    advance(nanoseconds.into());
    #[cfg(target_arch = "nvptx64")]
    unsafe {
        ptx!("nanosleep.u32 {};", in(reg32) nanoseconds)
    };
}
