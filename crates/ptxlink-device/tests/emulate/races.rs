use crate::{failure, race, says};
use ptxlink_device::{ErrorKind::UnwrittenShared, cg::*, prelude::*};

#[test]
fn each_missing_barrier_is_a_race() {
    #[kernel]
    fn rotate(step: usize, first: bool, second: bool) {
        shared! { static RING: [u32; 96]; }
        let i = thread_idx().x as usize;
        for round in 0..2 {
            RING[i].store(round); // stores
            if first {
                sync_threads();
            }
            assert_eq!(RING[(i + step) % 96].load(), round); // loads
            if second {
                sync_threads();
            }
        }
    }
    for step in [1, 40, 95] {
        rotate::emulate(Grid::new(3, 96), step, true, true).unwrap();
        let error = rotate::emulate(Grid::new(3, 96), step, false, true).unwrap_err();
        assert_eq!(error.kind(), ptxlink_device::ErrorKind::DataRace, "{error}");
    }
    let error = race(
        rotate::emulate(Grid::new(1, 96), 95, true, false),
        "loads",
        "stores",
    );
    says(
        &error,
        "in thread (1, 0, 0) of block (0, 0, 0): data race: it reads shared memory that thread (0, 0, 0) wrote",
    );
    race(
        rotate::emulate(Grid::new(1, 96), 1, true, false),
        "stores",
        "loads",
    );
}

#[test]
fn a_read_is_remembered_among_many() {
    #[kernel]
    fn broadcast(writer: u32) {
        shared! { static VALUE: u32; }
        if thread_idx().x == 0 {
            VALUE.store(1);
        }
        sync_threads();
        // Only the first warp's reads come before the write, though it reads both first and last.
        let read = || VALUE.load(); // all read
        read();
        Warp::ALL.sync();
        if thread_idx().x / 32 == writer / 32 {
            this_thread_block().tiled_partition::<32>().sync();
            read();
            Warp::ALL.sync();
        }
        if thread_idx().x == writer {
            VALUE.store(2); // one writes
        }
    }
    broadcast::emulate(Grid::new(1, 32), 7).unwrap();
    for writer in [0, 40, 95] {
        race(
            broadcast::emulate(Grid::new(1, 96), writer),
            "one writes",
            "all read",
        );
    }
}

#[test]
fn a_warp_orders_only_the_lanes_that_sync() {
    #[kernel]
    fn neighbours(partner: usize, width: u32) {
        shared! { static CELLS: [u8; 64]; }
        let i = thread_idx().x as usize;
        CELLS[i].store(i as u8); // own byte
        match width {
            0 => _ = Warp::ALL.shuffle(0, 0),
            _ => Warp::from_mask(u32::MAX >> (32 - width) << (lane_id() / width * width)).sync(),
        }
        assert_eq!(CELLS[i ^ partner].load(), (i ^ partner) as u8); // partner's byte
    }
    let run = |partner, width| neighbours::emulate(Grid::new(2, 64), partner, width);
    for (partner, width) in [(0, 0), (1, 2), (7, 8), (31, 32)] {
        run(partner, width).unwrap();
    }
    race(run(1, 0), "partner's byte", "own byte");
    race(run(8, 8), "own byte", "partner's byte");
    race(run(32, 32), "own byte", "partner's byte");
}

#[test]
fn order_passes_through_parts_of_a_warp() {
    #[kernel]
    fn relay() {
        shared! { static BATON: u32; }
        let lane = lane_id();
        if lane == 0 {
            BATON.store(9);
        }
        for pair in (0..31)
            .map(|first| 3 << first)
            .filter(|pair| pair >> lane & 1 != 0)
        {
            Warp::from_mask(pair).sync();
        }
        assert_eq!(BATON.load(), 9);
    }
    relay::emulate(Grid::new(2, 32)).unwrap();
}

#[test]
fn accesses_of_different_sizes_meet() {
    #[kernel]
    fn overlap(byte: usize) {
        match thread_idx().x {
            0 => dynamic_shared::<U32x4>()[1].store(U32x4::splat(1)), // wide
            _ => dynamic_shared::<u8>()[byte].store(2),               // narrow
        }
    }
    let run = |byte| overlap::emulate(Grid::new(1, 2).shared_memory(48), byte);
    run(15).unwrap();
    race(run(16), "narrow", "wide");
    race(run(31), "narrow", "wide");
    run(32).unwrap();
}

#[test]
fn shared_memory_starts_unwritten_in_every_block() {
    #[kernel]
    fn partial(lazy_block: u32) {
        shared! { static VALUES: [f32; 32]; }
        let i = thread_idx().x as usize;
        if block_idx().x != lazy_block || i != 20 {
            VALUES[i].store(1.0);
        }
        sync_threads();
        assert_eq!(VALUES[31 - i].load(), 1.0); // unwritten
        sync_threads();
    }
    for block in 0..3 {
        let error = failure(
            partial::emulate(Grid::new(3, 32), block),
            UnwrittenShared,
            "unwritten",
        );
        says(
            &error,
            &format!("in thread (11, 0, 0) of block ({block}, 0, 0)"),
        );
    }
    partial::emulate(Grid::new(3, 32), 3).unwrap();
}

#[test]
fn a_count_must_be_cleared_first() {
    #[kernel]
    fn counts() {
        shared! { static COUNT: u32; }
        COUNT.atomic().fetch_add(1); // counts
    }
    failure(counts::emulate(Grid::new(1, 8)), UnwrittenShared, "counts");
}

#[test]
fn a_write_through_a_pointer_counts() {
    #[kernel]
    fn raw() {
        shared! { static VALUE: u32; }
        unsafe { VALUE.as_ptr().write(0) };
        assert_eq!(VALUE.load(), 0);
    }
    raw::emulate(Grid::new(2, 1)).unwrap();
}

#[test]
fn an_atomic_races_with_a_plain_access() {
    #[kernel]
    fn total() {
        shared! { static TOTAL: u32; }
        if thread_idx().x == 0 {
            TOTAL.store(0);
        }
        sync_threads();
        TOTAL.atomic().fetch_add(1); // adds
        if thread_idx().x == 63 {
            TOTAL.load(); // too soon
        }
    }
    race(total::emulate(Grid::new(1, 64)), "too soon", "adds");
}

#[test]
fn blocks_race_in_global_memory() {
    #[kernel]
    fn scatter(out: Out<u32>, modulus: usize) {
        sync_threads();
        unsafe { out.write(global_index() % modulus, 1) }; // scatters
        sync_threads();
    }
    scatter::emulate(Grid::new(4, 32), &mut [0; 128], 128).unwrap();
    let error = race(
        scatter::emulate(Grid::new(4, 32), &mut [0; 128], 96),
        "scatters",
        "scatters",
    );
    says(
        &error,
        "of block (3, 0, 0): data race: it writes global memory that thread (0, 0, 0) of block (0, 0, 0) wrote",
    );
}

#[test]
fn a_read_races_with_an_element_that_is_given_out() {
    #[kernel]
    fn smear(mut out: Out<u32>) {
        let left = unsafe { out.read(global_index().saturating_sub(1)) }; // peeks
        for (_, x) in out.reborrow().grid_stride()
        /* its own */
        {
            *x = left;
        }
    }
    let error = failure(
        smear::emulate(Grid::new(1, 4), &mut [0; 4]),
        ptxlink_device::ErrorKind::DataRace,
        "peeks",
    );
    says(&error, &format!("wrote at {}", file!()));
}

#[test]
fn a_cluster_orders_only_its_blocks() {
    #[kernel]
    fn pass(out: Out<u32>, partner: usize) {
        let block = block_idx().x as usize;
        unsafe { out.write(block, 1) }; // posts
        this_cluster().sync();
        unsafe { out.read(block ^ partner) }; // collects
    }
    pass::emulate(Grid::new(4, 1).cluster(2), &mut [0; 4], 1).unwrap();
    race(
        pass::emulate(Grid::new(4, 1).cluster(2), &mut [0; 4], 2),
        "posts",
        "collects",
    );
}

#[test]
fn a_split_barrier_orders_only_what_came_before_the_arrival() {
    #[kernel]
    fn split(which: usize) {
        shared! { static CELLS: [[u32; 8]; 2]; }
        let (block, i) = (this_thread_block(), thread_idx().x as usize);
        CELLS[0][i].store(1);
        block.barrier_arrive();
        CELLS[1][i].store(1); // between the halves
        block.barrier_wait();
        CELLS[which][0].load(); // after the wait
    }
    split::emulate(Grid::new(2, 8), 0).unwrap();
    race(
        split::emulate(Grid::new(2, 8), 1),
        "after the wait",
        "between the halves",
    );
}

#[test]
fn a_copy_is_in_flight_until_its_group_is_waited_for() {
    #[kernel]
    fn stages(from: &[u32; 3], stage: usize) {
        shared! { static STAGES: [u32; 3]; }
        for at in 0..3 {
            unsafe { async_copy::start_or_zero(&STAGES[at], &from[at], at != 1) }; // copies
            async_copy::commit();
        }
        async_copy::wait::<1>();
        sync_threads();
        assert_eq!(STAGES[stage].load(), [5, 0, 7][stage]); // uses the copy
    }
    stages::emulate(Grid::new(2, 1), &[5, 6, 7], 0).unwrap();
    stages::emulate(Grid::new(2, 1), &[5, 6, 7], 1).unwrap();
    says(
        &race(
            stages::emulate(Grid::new(2, 1), &[5, 6, 7], 2),
            "uses the copy",
            "copies",
        ),
        "has not waited",
    );
}
