use core::hint::black_box;

#[kernel]
pub fn direct(x: &[u32], first: usize) {
    black_box(x[first + global_index()]);
}

#[inline(never)]
fn fetch(x: &[u32], i: usize) -> u32 {
    x[i]
}

#[kernel]
pub fn called(x: &[u32], first: usize) {
    black_box(fetch(x, first + global_index()));
}

#[kernel(fmad = true)]
pub fn fused(x: &[u32], first: usize) {
    black_box(x[first + global_index()]);
}

#[kernel]
pub fn pointer(x: &[u32], first: usize) {
    black_box(black_box(fetch as fn(&[u32], usize) -> u32)(x, first + global_index()));
}

#[inline(never)]
fn give_up(i: usize) -> ! {
    panic!("no element {i}")
}

#[kernel]
pub fn gives_up(x: &[u32], first: usize) {
    if first + global_index() >= x.len() {
        give_up(x.len())
    }
}
