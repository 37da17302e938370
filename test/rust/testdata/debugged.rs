#![no_std]
#![feature(abi_ptx)]

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    loop {}
}

unsafe extern "C" {
    safe fn innermost(depth: i32) -> i32;
}

struct Point {
    across: i32,
    down: i32,
    seen: bool,
}

static mut VISITS: i32 = 77;

// A module of its own, so that rustc describes Point twice.
mod inner {
    use super::*;

    #[inline(never)]
    pub fn middle(point: &Point) -> i32 {
        let area = point.across * point.down;
        unsafe { VISITS += 1 };
        innermost(area) + area
    }
}

#[unsafe(no_mangle)]
pub extern "ptx-kernel" fn outermost(out: &mut i32) {
    let corner = Point { across: 6, down: 7, seen: true };
    *out = inner::middle(&corner) + corner.down;
}
