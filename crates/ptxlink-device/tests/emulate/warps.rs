use ptxlink_device::prelude::*;

#[test]
fn every_thread_runs_once_and_knows_where() {
    #[kernel]
    fn visit(visits: &[Atomic<u32>]) {
        let rank = |at: Dim3, of: Dim3| (at.z * of.y + at.y) * of.x + at.x;
        assert_eq!(
            (block_dim(), grid_dim()),
            ((5, 4, 3).into(), (2, 6, 4).into())
        );
        assert_eq!(
            (global_index(), global_size()),
            ((block_idx().x * 5 + thread_idx().x) as usize, 10)
        );
        let thread = rank(thread_idx(), block_dim());
        assert_eq!(lane_id(), thread % 32);
        visits[(rank(block_idx(), grid_dim()) * 60 + thread) as usize].fetch_add(1);
    }
    let grid = Grid::new((2, 6, 4), (5, 4, 3));
    for grid in [grid, grid.cluster((1, 2, 2))] {
        let mut visits = [0; 48 * 60];
        visit::emulate(grid, &mut visits).unwrap();
        assert_eq!(visits, [1; 48 * 60]);
    }
}

#[test]
fn shuffles_keep_to_their_segments() {
    #[kernel]
    fn shuffles(width: u32) {
        let (warp, lane) = (Warp::ALL.with_width(width), lane_id());
        let (first, value) = (lane / width * width, |lane: u32| {
            (lane as u64) << 40 | block_idx().x as u64
        });
        for n in [0, 1, 3, 8, 31] {
            let within = |other: u32| {
                value(if other / width == lane / width {
                    other
                } else {
                    lane
                })
            };
            assert_eq!(warp.shuffle(value(lane), n), value(first + n % width));
            assert_eq!(
                warp.shuffle_up(value(lane), n),
                within(lane.wrapping_sub(n))
            );
            assert_eq!(warp.shuffle_down(value(lane), n), within(lane + n));
            // A lane may read an earlier segment, but not a later one.
            assert_eq!(
                warp.shuffle_xor(value(lane), n),
                value(if lane ^ n < first + width {
                    lane ^ n
                } else {
                    lane
                })
            );
        }
    }
    for width in [1, 4, 16, 32] {
        shuffles::emulate(Grid::new(2, 64), width).unwrap();
    }
}

#[test]
fn votes_count_the_lanes_of_the_mask_that_exist() {
    #[kernel]
    fn votes() {
        let (lane, present) = (lane_id(), if thread_idx().x < 32 { !0 } else { 0xff });
        assert_eq!(Warp::ALL.ballot(lane % 2 == 1), 0xaaaa_aaaa & present);
        assert!(Warp::ALL.all(true) && !Warp::ALL.all(lane != 7));
        assert_eq!(
            Warp::ALL.match_any(((lane % 4) as u64) << 32),
            0x1111_1111 << (lane % 4) & present
        );
        let alike = Warp::from_mask(0x5555_5555 << (lane % 2));
        assert_eq!(alike.any(lane == 3), lane % 2 == 1);
        // Lanes may meet from different lines.
        let got = if lane < 4 {
            Warp::ALL.shuffle(1, 4)
        } else {
            Warp::ALL.shuffle(2, 0)
        };
        assert_eq!(got, if lane < 4 { 2 } else { 1 });
    }
    votes::emulate(Grid::new(1, 40)).unwrap();
}

#[test]
fn active_lanes_are_those_on_the_same_path() {
    #[kernel]
    fn paths() {
        let lane = lane_id();
        if lane >= 24 {
            return;
        }
        if lane.is_multiple_of(2) {
            assert_eq!(Warp::active().mask(), 0x55_5555);
        } else if lane < 8 {
            assert_eq!(Warp::active().mask(), 0xaa);
        }
        assert_eq!(Warp::active().mask(), 0xff_ffff);
    }
    paths::emulate(Grid::new(2, 96)).unwrap();
}
