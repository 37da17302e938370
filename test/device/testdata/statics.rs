// Each static here is one that LLVM would fold, split, shrink or merge if it were an ordinary one.
constant! {
    static SCALE: u32 = 2;
    static WEIGHTS: [u32; 3] = [0; 3];
}

shared! {
    // Only constant indices, and one element that nothing uses.
    static SPLIT: [u32; 5];
    // Only one value is ever stored.
    static FLAG: u64;
    // Alike in all but name.
    static LEFT: [u32; 32];
    static RIGHT: [u32; 32];
    // Written and then read by one function.
    static SCALAR: u32;
}

#[kernel(block = 32)]
pub unsafe fn statics(out: *mut [u32; 8]) {
    let i = thread_idx().x;
    let (own, other) = (i as usize, 31 - i as usize);
    unsafe {
        if i == 3 {
            SPLIT[0].write(10);
            SPLIT[3].write(20 + i);
            FLAG.write(77);
            SCALAR.write(i * 5);
        }
        LEFT[own].write(100 + i);
        RIGHT[own].write(200 + i);
        library::publish(300 + i);
        library::rotate(Some(400 + i));
        *out.add(own) = [
            *SCALE * WEIGHTS[1] + *library::OFFSET,
            SPLIT[0].read() + SPLIT[3].read(),
            FLAG.read() as u32,
            SCALAR.read(),
            LEFT[other].read(),
            RIGHT[other].read(),
            library::COMMON[other].read(),
            library::rotate(None),
        ];
    }
}
