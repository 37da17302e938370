use crate::{race, says};
use ptxlink_device::{cg::*, prelude::*};

#[test]
fn operations_give_the_old_value_outside_a_kernel_too() {
    let n = Atomic::new(-5_i32);
    let olds = [
        n.fetch_max(-9),
        n.fetch_min(3),
        n.fetch_max(6),
        n.fetch_sub(7),
        n.fetch_and(12),
        n.fetch_or(5),
        n.fetch_xor(1),
        n.swap(2),
    ];
    assert_eq!(olds, [-5, -5, -5, 6, -1, 12, 13, 12]);
    assert_eq!(
        (n.compare_exchange(1, 8), n.compare_exchange(2, 9), n.load()),
        (Err(2), Ok(2), 9)
    );

    let pair = Atomic::new(F16x2::from_f32(1.0, 2.0));
    pair.fetch_add(F16x2::from_f32(0.5, -4.0));
    assert_eq!(pair.load(), F16x2::from_f32(1.5, -2.0));
}

#[test]
fn only_a_sum_in_global_memory_drops_subnormal_numbers() {
    #[kernel]
    fn tiny(global: &Atomic<f32>) {
        shared! { static SUM: f32; }
        SUM.store(0.0);
        SUM.atomic().fetch_add(1e-40);
        global.fetch_add(1e-40);
        assert_eq!((SUM.load(), global.load()), (1e-40, 0.0));
    }
    tiny::emulate(Grid::new(1, 1), &mut 0.0).unwrap();
}

#[test]
fn a_block_atomic_is_for_one_block() {
    #[kernel]
    fn count(total: &Atomic<u32>) {
        unsafe { BlockAtomic::from_ptr(total.as_ptr()) }.fetch_add(1); // narrow
    }
    count::emulate(Grid::new(1, 64), &mut 0).unwrap();
    says(
        &race(count::emulate(Grid::new(2, 64), &mut 0), "narrow", "narrow"),
        "BlockAtomic",
    );
}

/// The last block to finish adds up the others' results. `fence` says who fences, and how far.
#[kernel]
fn last_block(partials: Out<u32>, finished: &Atomic<u32>, total: &Atomic<u32>, fence: u32) {
    let is_first = thread_idx().x == 0;
    unsafe { partials.write(global_index(), global_index() as u32) }; // partial
    if fence == 1 {
        fence_device();
    }
    sync_threads();
    match fence {
        2 if is_first => fence_device(),
        3 if is_first => fence_block(),
        _ => {}
    }
    if sync_threads_any(is_first && finished.fetch_add(1) == grid_dim().x - 1) {
        for i in (thread_idx().x as usize..partials.len()).step_by(block_dim().x as usize) {
            total.fetch_add(unsafe { partials.read(i) }); // gathers
        }
    }
}

#[test]
fn a_fence_and_an_atomic_order_blocks() {
    let run = |fence, total: &mut u32| {
        last_block::emulate(Grid::new(50, 40), &mut [0; 2000], &mut 0, total, fence)
    };
    for fence in [1, 2] {
        let mut total = 0;
        run(fence, &mut total).unwrap();
        assert_eq!(total, (0..2000).sum());
    }
    for fence in [0, 3] {
        race(run(fence, &mut 0), "gathers", "partial");
    }
}

#[test]
fn a_fence_orders_nothing_that_comes_after_it() {
    #[kernel]
    fn late(data: Out<u32>, flag: &Atomic<u32>) {
        if block_idx().x == 0 {
            fence_device();
            unsafe { data.write(0, 1) }; // after the fence
            flag.store(1);
        } else {
            while flag.load() == 0 {}
            unsafe { data.read(0) }; // trusts the flag
        }
    }
    race(
        late::emulate(Grid::new(2, 1), &mut [0], &mut 0),
        "trusts the flag",
        "after the fence",
    );
}

#[test]
fn a_lock_is_fair_to_a_holder_that_waits() {
    #[kernel]
    fn locked(count: Out<u32>, lock: &Atomic<u32>) {
        if lane_id() == 0 {
            while lock.compare_exchange(0, 1).is_err() {}
            fence_device();
        }
        Warp::ALL.sync();
        if lane_id() == 5 {
            unsafe { count.write(0, count.read(0) + 1) };
        }
        Warp::ALL.sync();
        if lane_id() == 0 {
            fence_device();
            lock.store(0);
        }
    }
    let mut count = [0];
    locked::emulate(Grid::new(20, 128), &mut count, &mut 0).unwrap();
    assert_eq!(count, [80]);
}

#[test]
fn a_thread_may_wait_for_a_later_thread_of_a_later_block() {
    #[kernel]
    fn backwards(turn: &Atomic<u32>, order: Out<u32, PerThread>) {
        let own = (global_size() - 1 - global_index()) as u32;
        while turn.load() != own {}
        *order.element().unwrap().1 = turn.fetch_add(1);
    }
    let mut order = [0; 60];
    backwards::emulate(Grid::new(12, 5), &mut 0, &mut order).unwrap();
    assert!(order.into_iter().eq((0..60).rev()));
}

#[test]
fn polling_may_change_atomics_and_use_the_warp() {
    #[kernel]
    fn busy(flag: &Atomic<u32>, tries: &Atomic<u32>) {
        if block_idx().x == 1 {
            flag.store(1);
        }
        while this_thread_block()
            .tiled_partition::<2>()
            .any(flag.load() == 0)
        {
            tries.fetch_add(1);
        }
    }
    let mut tries = 0;
    busy::emulate(Grid::new(2, 2), &mut 0, &mut tries).unwrap();
    assert!(tries > 0);
}

#[test]
fn a_loop_with_a_fence_may_poll_anything() {
    use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
    static IS_SET: AtomicBool = AtomicBool::new(false);
    #[kernel]
    fn fenced() {
        IS_SET.fetch_or(global_index() == 3, Relaxed);
        while !IS_SET.load(Relaxed) {
            fence_device();
        }
    }
    fenced::emulate(Grid::new(2, 2)).unwrap();
}
