use crate::{failure, marked, says};
use ptxlink_device::{ErrorKind::MissedBarrier, cg::*, prelude::*};

#[test]
fn a_barrier_counts_votes() {
    #[kernel]
    fn votes() {
        let i = thread_idx().x;
        assert_eq!(sync_threads_count(i.is_multiple_of(3)), 24);
        assert!(sync_threads_all(i < 70) && !sync_threads_all(i != 69));
        assert!(sync_threads_any(i == 40) && !sync_threads_any(false));
    }
    votes::emulate(Grid::new(2, 70)).unwrap();
}

#[test]
fn some_threads_skip_a_barrier() {
    #[kernel]
    fn half() {
        if block_idx().x == 0 || thread_idx().x < 16 {
            sync_threads(); // half
        }
    }
    let error = failure(half::emulate(Grid::new(3, 64)), MissedBarrier, "half");
    says(
        &error,
        "of block (1, 0, 0): it waits at `sync_threads`, which only 16 of 64 threads reach: thread (16, 0, 0) has returned",
    );
}

#[test]
fn threads_are_at_different_barriers() {
    #[kernel]
    fn apart() {
        if thread_idx().x < 5 {
            sync_threads(); // extra
        }
        sync_threads(); // common
    }
    let error = failure(apart::emulate(Grid::new(1, 64)), MissedBarrier, "extra");
    says(&error, "thread (5, 0, 0) misses");
    says(&error, &marked("common"));
}

#[test]
fn some_threads_go_round_once_more() {
    #[kernel]
    fn uneven(len: usize) {
        for _ in grid_stride(len) {
            sync_threads(); // in a loop
        }
    }
    uneven::emulate(Grid::new(2, 32), 96).unwrap();
    failure(
        uneven::emulate(Grid::new(2, 32), 100),
        MissedBarrier,
        "in a loop",
    );
}

#[test]
fn some_lanes_skip_a_shuffle() {
    #[kernel]
    fn shuffles(mask: u32) {
        if lane_id() < 8 {
            Warp::from_mask(mask).shuffle_down(1.0, 1); // shuffles
        }
        sync_threads(); // after the shuffle
    }
    shuffles::emulate(Grid::new(1, 64), 0xff).unwrap();
    let error = failure(
        shuffles::emulate(Grid::new(1, 64), !0),
        MissedBarrier,
        "shuffles",
    );
    says(
        &error,
        &format!(
            "only 8 of 32 threads reach: thread (8, 0, 0) is at `sync_threads` at {}",
            marked("after the shuffle")
        ),
    );
    let error = failure(
        shuffles::emulate(Grid::new(1, 64), 0xfe),
        MissedBarrier,
        "shuffles",
    );
    says(&error, "lacks its own lane, 0");
}

#[test]
fn lanes_disagree_on_the_mask() {
    #[kernel]
    fn masks() {
        Warp::from_mask(if lane_id() == 1 {
            7
        } else {
            3 | 1 << lane_id()
        })
        .sync(); // masks
    }
    says(
        &failure(masks::emulate(Grid::new(1, 2 + 1)), MissedBarrier, "masks"),
        "gives the mask 0x7",
    );
}

#[test]
fn a_block_skips_the_grid_or_its_cluster() {
    #[kernel]
    fn skips(absent: u32, is_cluster: bool) {
        if block_idx().x == absent {
            return;
        }
        match is_cluster {
            true => this_cluster().sync(), // cluster
            false => this_grid().sync(),   // grid
        }
    }
    for absent in 0..4 {
        for (is_cluster, mark) in [(true, "cluster"), (false, "grid")] {
            let error = failure(
                skips::emulate(Grid::new(4, 8).cluster(2), absent, is_cluster),
                MissedBarrier,
                mark,
            );
            says(
                &error,
                &format!("thread (0, 0, 0) of block ({absent}, 0, 0) has returned"),
            );
        }
    }
}

#[test]
fn the_halves_of_a_barrier_come_in_turn() {
    #[kernel]
    fn halves(arrivals: u32) {
        for _ in 0..arrivals {
            this_thread_block().barrier_arrive(); // arrives
        }
        this_thread_block().barrier_wait(); // waits
    }
    failure(halves::emulate(Grid::new(1, 4), 0), MissedBarrier, "waits");
    halves::emulate(Grid::new(1, 4), 1).unwrap();
    failure(
        halves::emulate(Grid::new(1, 4), 2),
        MissedBarrier,
        "arrives",
    );
}
