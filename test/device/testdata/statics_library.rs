constant! { pub static OFFSET: u32 = 1; }
shared! { pub static COMMON: [u32; 32]; }

/// Returns the next thread's value. Every copy that rustc inlines must use the same buffer.
#[inline(always)]
pub unsafe fn rotate(value: Option<u32>) -> u32 {
    shared! { static BUFFER: [u32; 32]; }
    let i = thread_idx().x as usize;
    unsafe {
        if let Some(value) = value {
            BUFFER[i].write(value);
        }
        sync_threads();
        BUFFER[(i + 1) % 32].read()
    }
}

#[inline(never)]
pub unsafe fn publish(value: u32) {
    unsafe { COMMON[thread_idx().x as usize].write(value + *OFFSET) }
}
