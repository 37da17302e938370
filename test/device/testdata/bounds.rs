#[kernel(max_threads = 64, min_blocks = 2)]
pub unsafe fn at_most(out: *mut u32) {
    unsafe { *out = block_dim().x }
}

#[kernel(block = (8, 4))]
pub unsafe fn exactly(out: *mut u32) {
    unsafe { *out = block_dim().x * 100 + block_dim().y }
}

#[kernel(cluster = (2, 3))]
pub unsafe fn clustered(out: *mut u32) {
    let size = cg::this_cluster().dim_blocks();
    unsafe { *out = size.x * 100 + size.y }
}

/// Holds 64 words at once, which takes more registers than `narrow` may have.
#[inline(always)]
unsafe fn reverse(words: *mut u32) {
    let held: [u32; 64] = core::array::from_fn(|i| unsafe { words.add(i).read_volatile() });
    for i in 0..64 {
        unsafe { words.add(i).write_volatile(held[63 - i] + 1) }
    }
}

#[kernel]
pub unsafe fn wide(out: *mut u32) {
    unsafe { reverse(out) }
}

#[kernel(max_registers = 32)]
pub unsafe fn narrow(out: *mut u32) {
    unsafe { reverse(out) }
}
