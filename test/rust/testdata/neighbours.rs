//! A small kernel whose panics are formatted, and two greedy ones.
#![no_std]

use core::fmt::{Result, Write};

struct Sink;

impl Write for Sink {
    fn write_str(&mut self, text: &str) -> Result {
        core::hint::black_box(text);
        Ok(())
    }
}

#[panic_handler]
fn panic(info: &core::panic::PanicInfo) -> ! {
    let _ = write!(Sink, "{info}");
    loop {}
}

#[unsafe(no_mangle)]
#[unsafe(link_section = ".kernel")]
pub extern "C" fn small(counts: &mut [u32; 4], i: usize) {
    counts[i] += 1
}

#[cfg(neighbours)]
#[unsafe(no_mangle)]
#[unsafe(link_section = ".kernel")]
pub extern "C" fn prints(x: f32) {
    let _ = write!(Sink, "{x}");
}

#[cfg(neighbours)]
#[unsafe(no_mangle)]
#[unsafe(link_section = ".kernel")]
pub unsafe extern "C" fn dispatches(tables: &[*mut [u32; 96]; 4], i: usize) {
    let reverse: unsafe fn(*mut [u32; 96]) = |words| unsafe {
        let all = words.read_volatile();
        words.write_volatile(core::array::from_fn(|i| all[95 - i]))
    };
    unsafe { core::hint::black_box(reverse)(tables[i]) }
}
