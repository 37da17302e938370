use crate::{failure, marked, says};
use ptxlink_device::{ErrorKind, prelude::*};
use std::process::Command;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

#[kernel]
fn gather(from: &[u32], to: Out<u32>) {
    for (i, to) in to.grid_stride() {
        *to = from[i]; // gathers
    }
}

#[test]
fn a_bounds_check_gives_the_thread_the_index_and_the_length() {
    let result = gather::emulate(Grid::new(4, 32), &[7; 70], &mut [0; 128]);
    let error = failure(result, ErrorKind::Panic, "gathers");
    assert_eq!(
        (error.kernel(), error.bounds()),
        (Some("gather"), Some((70, 70)))
    );
    let place = marked("gathers");
    assert_eq!(
        error.to_string(),
        format!(
            "gather panicked at {place}, in thread (6, 0, 0) of block (2, 0, 0): index out of bounds: the len is 70 but the index is 70"
        )
    );
    gather::emulate(Grid::new(4, 32), &[7; 128], &mut [0; 128]).unwrap();
}

#[test]
fn a_panic_unwinds_the_threads_that_wait() {
    static DROPS: AtomicU32 = AtomicU32::new(0);
    struct Guard;
    impl Drop for Guard {
        fn drop(&mut self) {
            sync_threads();
            DROPS.fetch_add(Warp::ALL.ballot(true).min(1), Relaxed);
        }
    }
    #[kernel]
    fn guarded() {
        let _guard = Guard;
        sync_threads();
        assert!(thread_idx() != (3, 2, 1).into(), "no {}", "luck"); // asserts
        sync_threads();
    }
    let error = failure(
        guarded::emulate(Grid::new(2, (4, 4, 4))),
        ErrorKind::Panic,
        "asserts",
    );
    says(&error, "in thread (3, 2, 1) of block (0, 0, 0): no luck");
    assert_eq!((error.bounds(), DROPS.load(Relaxed)), (None, 64));
}

#[test]
fn a_trap_ends_the_launch() {
    #[kernel]
    fn traps() {
        if block_idx().y == 1 {
            ptxlink_device::trap(); // traps
        }
    }
    says(
        &failure(
            traps::emulate(Grid::new((2, 2), 1)),
            ErrorKind::Panic,
            "traps",
        ),
        "block (0, 1, 0)",
    );
}

#[test]
#[should_panic(expected = "works only in a kernel")]
fn a_thread_has_no_index_outside_a_kernel() {
    thread_idx();
}

#[test]
fn a_kernel_cannot_emulate_another() {
    #[kernel]
    fn outer() {
        let error = gather::emulate(Grid::new(1, 1), &[], &mut []).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Launch);
    }
    outer::emulate(Grid::new(1, 2)).unwrap();
}

#[test]
fn only_other_panics_are_printed() {
    #[kernel]
    fn noisy() {
        println!("thread {} speaks", global_index());
        _ = std::thread::spawn(|| panic!("beside the kernel")).join();
        panic!("inside the kernel");
    }
    if std::env::var_os("IS_CHILD").is_some() {
        noisy::emulate(Grid::new(1, 2)).unwrap_err();
        panic!("after the kernel");
    }
    let mut test = Command::new(std::env::current_exe().unwrap());
    let output = test
        .arg("only_other_panics_are_printed")
        .env("IS_CHILD", "1")
        .output()
        .unwrap();
    // The harness shows what it captured from a test that fails.
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    for wanted in ["thread 0 speaks\n", "beside the kernel", "after the kernel"] {
        assert!(text.contains(wanted), "no {wanted:?} in:\n{text}");
    }
    assert!(!text.contains("inside the kernel"), "{text}");
}
