//! A kernel that may panic with a formatted message.

#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn run(data: *mut f64, len: usize, i: usize) {
    let data = core::slice::from_raw_parts_mut(data, len);
    assert!(data[i] > 0.0, "{} at {i} is not positive", data[i]);
    data[i] = 1.0 / data[i];
}
