use crate::{BLOCK, Case, Kind};
use core::alloc::{GlobalAlloc, Layout};
use core::arch::{asm, nvptx};

/// Where a thread's next result goes.
pub struct Out(*mut u64);

impl Out {
    /// Returns this thread's case, and its row of results.
    #[inline]
    pub unsafe fn start<'a>(cases: *const Case, results: *mut u64, row: usize) -> (&'a Case, Out) {
        let thread = thread_index();
        unsafe { (&*cases.add(thread), Out(results.add(thread * row))) }
    }

    #[inline]
    pub(crate) fn push(&mut self, bits: u64, _: Kind, _: u32) {
        unsafe {
            *self.0 = bits;
            self.0 = self.0.add(1);
        }
    }
}

#[inline]
pub fn thread_index() -> usize {
    unsafe { nvptx::_block_idx_x() as usize * BLOCK + nvptx::_thread_idx_x() as usize }
}

#[inline(always)]
pub fn sync_block() {
    unsafe { nvptx::_syncthreads() }
}

/// Returns `BLOCK` words that the block shares. Call it from one place only.
#[inline(always)]
pub fn block_memory() -> *mut u64 {
    let address;
    unsafe { asm!("{{ .shared .align 8 .b64 words[64]; cvta.shared.u64 {}, words; }}", out(reg64) address) };
    address
}

#[inline]
pub fn trap() -> ! {
    unsafe { nvptx::trap() }
}

#[inline]
pub fn exit_thread() -> ! {
    unsafe { asm!("exit;", options(noreturn)) }
}

/// The driver's heap, which aligns to 16 bytes.
pub struct Heap;

unsafe impl GlobalAlloc for Heap {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        unsafe { nvptx::malloc(layout.size()).cast() }
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, _: Layout) {
        unsafe { nvptx::free(block.cast()) }
    }
}

/// Makes entry points, without the rest of a program.
#[macro_export]
#[allow_internal_unstable(abi_ptx)]
macro_rules! entry_points {
    ($($kernel:ident),+) => {
        pub mod entry {
            $(#[unsafe(no_mangle)]
            pub unsafe extern "ptx-kernel" fn $kernel(cases: *const $crate::Case, results: *mut u64, row: usize) {
                let (case, mut out) = unsafe { $crate::Out::start(cases, results, row) };
                super::$kernel(case, &mut out)
            })+
        }
    };
}

/// Makes the program. After the kernels may come one of:
///
/// - `; with barriers`, if they call `sync_block`;
/// - `; on panic f`, to hand a panic's message to `f` and end only that thread;
/// - `; on panic call f`, likewise, but the handler never reads the message;
/// - `; then dep::kernel`, to run a kernel that a dependency made with `entry_points!`.
#[macro_export]
macro_rules! kernels {
    ($($kernel:ident),+; on panic call $report:ident) => {
        $crate::entry_points!($($kernel),+);
        #[panic_handler]
        fn panic(_: &core::panic::PanicInfo) -> ! {
            $report();
            $crate::exit_thread()
        }
    };
    ($($kernel:ident),+; on panic $report:ident) => {
        $crate::entry_points!($($kernel),+);
        #[panic_handler]
        fn panic(info: &core::panic::PanicInfo) -> ! {
            $report(&info.message());
            $crate::exit_thread()
        }
    };
    ($($kernel:ident),+ $(; with barriers)? $(; then $dep:ident::$last:ident)?) => {
        $crate::entry_points!($($kernel),+);
        #[panic_handler]
        fn panic(_: &core::panic::PanicInfo) -> ! {
            $crate::trap()
        }
    };
}
