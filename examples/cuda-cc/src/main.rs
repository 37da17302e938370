unsafe extern "C" {
    safe fn count_happy(thousands: u32, count: &mut u32) -> i32;
}

fn main() -> Result<(), String> {
    let mut count = 0;
    let error = count_happy(1000, &mut count);
    if error != 0 {
        return Err(format!("CUDA's error {error}"));
    }
    println!("{count} numbers up to a million are happy");
    Ok(())
}
