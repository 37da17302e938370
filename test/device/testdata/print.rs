#[kernel]
pub fn greet(n: u32) {
    if thread_idx().x == 0 {
        print!("100% of {n:#05x}, ");
        println!("{:?} and a\0 NUL", U32x2::new(n, 8));
        println!();
        println!("{:->300}", n);
        println!("{} {:?}", F16::from_f32(n as f32 / 2.0), Bf16x2::splat(Bf16::ONE));
    }
    sync_threads();
    println!("thread {}", thread_idx().x);
}
