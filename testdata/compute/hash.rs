//! Hashes each word with 80 rounds of ChaCha, whose state is an array that belongs in registers.
#![cfg_attr(target_arch = "nvptx64", no_std)]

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
pub fn run(input: &[u32], output: Out<u32, PerThread>) {
    let Some((i, output)) = output.element() else {
        return;
    };
    let word = input[i];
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
    *output = state.iter().fold(0, |hash, word| hash ^ word);
}

#[test]
fn emulates() {
    let mut output = [0; 3];
    run::emulate(Grid::covering(3), &[0, 1, u32::MAX], &mut output).unwrap();
    assert_eq!(output, [0xba466242, 0xe6299276, 0xac236ef8]);
}
