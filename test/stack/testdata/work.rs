// Work that needs more than the driver's default stack. Each function returns 1 if its result is right.
use core::{fmt::Write, hint::black_box};

struct Text([u8; 256], usize);

impl Write for Text {
    fn write_str(&mut self, more: &str) -> core::fmt::Result {
        self.0[self.1..][..more.len()].copy_from_slice(more.as_bytes());
        self.1 += more.len();
        Ok(())
    }
}

fn formats_as(arguments: core::fmt::Arguments, want: &str) -> bool {
    let mut text = Text([0; 256], 0);
    text.write_fmt(arguments).is_ok() && &text.0[..text.1] == want.as_bytes()
}

/// The second number is one that `core` falls back on its big integers for.
#[unsafe(no_mangle)]
pub extern "C" fn format_floats() -> u32 {
    let (x, tie) = black_box((3.14159_f64, 0.1_f64));
    let nested = black_box(Some(Some((1.5_f64, [2u8]))));
    let flat = formats_as(format_args!("{x:.3} {tie:.30}"), "3.142 0.100000000000000005551115123126");
    (flat && formats_as(format_args!("{nested:.1?}"), "Some(Some((1.5, [2])))")) as u32
}

/// Sorts a permutation of the numbers below `count`, which must be no multiple of 7919.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sort_words(words: *mut u32, count: u32) -> u32 {
    let words = unsafe { core::slice::from_raw_parts_mut(words, count as usize) };
    for (i, word) in words.iter_mut().enumerate() {
        *word = i as u32 * 7919 % count;
    }
    black_box(&mut *words).sort_unstable();
    words.iter().enumerate().all(|(i, &word)| word == i as u32) as u32
}

trait Node {
    fn total(&self, left: u32) -> u32;
}

struct Link;

impl Node for Link {
    fn total(&self, left: u32) -> u32 {
        if left == 0 {
            return 0;
        }
        let table = black_box([left; 48]);
        black_box::<&dyn Node>(self).total(left - 1) + black_box(&table).iter().sum::<u32>()
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn recurse_through_dyn(depth: u32) -> u32 {
    // The caller's own frame must come through whole.
    let own = black_box([depth; 16]);
    let total = black_box::<&dyn Node>(&Link).total(depth);
    (total == 24 * depth * (depth + 1) && black_box(&own) == &[depth; 16]) as u32
}
