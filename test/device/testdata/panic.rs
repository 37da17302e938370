#[kernel]
pub fn index(n: usize) {
    if thread_idx().x == 1 {
        core::hint::black_box([1, 2, 3][n]);
    }
}
