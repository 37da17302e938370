//! Hashes each word with 80 rounds of ChaCha, whose state is an array that belongs in registers.
#![no_std]

use ptxlink_device::prelude::*;

fn quarter_round(s: &mut [u32; 16], [a, b, c, d]: [usize; 4]) {
    for (first, second) in [(16, 12), (8, 7)] {
        s[a] = s[a].wrapping_add(s[b]);
        s[d] = (s[d] ^ s[a]).rotate_left(first);
        s[c] = s[c].wrapping_add(s[d]);
        s[b] = (s[b] ^ s[c]).rotate_left(second);
    }
}

#[kernel]
pub unsafe fn run(input: &[u32], output: *mut u32) {
    let i = global_index();
    let Some(word) = input.get(i) else { return };
    let mut state: [u32; 16] = core::array::from_fn(|j| word.wrapping_add(j as u32));
    for _ in 0..40 {
        for j in 0..4 {
            quarter_round(&mut state, [j, 4 + j, 8 + j, 12 + j]);
        }
        for j in 0..4 {
            quarter_round(
                &mut state,
                [j, 4 + (j + 1) % 4, 8 + (j + 2) % 4, 12 + (j + 3) % 4],
            );
        }
    }
    unsafe { *output.add(i) = state.iter().fold(0, |hash, word| hash ^ word) };
}
