use std::ffi::{CStr, c_char};
use std::process::ExitCode;

unsafe extern "C" {
    fn longest_collatz(limit: u32, steps: &mut u32) -> *const c_char;
}

fn main() -> ExitCode {
    let mut steps = 0;
    let error = unsafe { longest_collatz(1_000_000, &mut steps) };
    if !error.is_null() {
        eprintln!(
            "CUDA: {}",
            unsafe { CStr::from_ptr(error) }.to_string_lossy()
        );
        return ExitCode::FAILURE;
    }
    println!("the longest Collatz sequence from below a million takes {steps} steps");
    ExitCode::SUCCESS
}
