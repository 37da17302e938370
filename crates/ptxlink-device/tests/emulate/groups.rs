use ptxlink_device::{cg::*, prelude::*};

#[test]
fn groups_know_their_shapes() {
    #[kernel]
    fn shapes() {
        let (grid, cluster, block): (Grid, _, _) =
            (this_grid(), this_cluster(), this_thread_block());
        let (t, b) = (thread_idx(), block_idx());
        let rank = t.y * 8 + t.x;
        assert_eq!((block.thread_rank(), block.num_threads()), (rank, 48));
        assert_eq!(
            (
                block.thread_index(),
                block.dim_threads(),
                block.group_index()
            ),
            (t, block_dim(), b)
        );

        assert_eq!(
            (grid.num_blocks(), grid.num_threads(), grid.num_clusters()),
            (24, 24 * 48, 6)
        );
        assert_eq!(grid.thread_rank(), ((b.y * 4 + b.x) * 48 + rank) as u64);
        assert_eq!(
            grid.thread_index(),
            (b.x * 8 + t.x, b.y * 6 + t.y, 0).into()
        );
        assert_eq!(
            (grid.dim_threads(), grid.dim_clusters()),
            ((32, 36).into(), (2, 3).into())
        );
        assert_eq!(grid.cluster_rank(), (b.y / 2 * 2 + b.x / 2) as u64);

        assert_eq!(cluster.block_index(), (b.x % 2, b.y % 2, 0).into());
        assert_eq!(cluster.thread_rank(), (b.y % 2 * 2 + b.x % 2) * 48 + rank);
        assert_eq!(
            (cluster.num_blocks(), cluster.dim_threads()),
            (4, (16, 12).into())
        );

        let tile = block.tiled_partition::<4>();
        assert_eq!(
            (
                tile.thread_rank(),
                tile.meta_group_rank(),
                tile.meta_group_size()
            ),
            (rank % 4, rank / 4, 12)
        );
    }
    shapes::emulate(Grid::new((4, 6), (8, 6)).cluster((2, 2))).unwrap();
}

fn check_collectives<G: Collective<i64> + Bitwise<i64>>(group: G) {
    let (rank, size) = (group.thread_rank(), group.num_threads());
    let value = |rank: u32| (rank as i64 * 37 % 11 - 4) << 31;
    let (own, all) = (value(rank), (0..size).map(value));
    assert_eq!(group.reduce_add(own), all.clone().sum());
    assert_eq!(Some(group.reduce_min(own)), all.clone().min());
    assert_eq!(
        Some(group.reduce_xor(own)),
        all.clone().reduce(|a, b| a ^ b)
    );
    assert_eq!(
        Some(group.inclusive_scan_max(own)),
        (0..=rank).map(value).max()
    );
    assert_eq!(
        Some(group.inclusive_scan_or(own)),
        (0..=rank).map(value).reduce(|a, b| a | b)
    );
    assert_eq!(group.exclusive_scan_add(own), (0..rank).map(value).sum());
    assert_eq!(
        group.exclusive_scan_and(own),
        (0..rank).map(value).reduce(|a, b| a & b).unwrap_or(0)
    );

    assert_eq!(group.shfl(own, size - 1), value(size - 1));
    assert_eq!(group.shfl_up(own, 1), value(rank.saturating_sub(1)));
    assert_eq!(
        group.shfl_down(own, 3),
        if rank + 3 < size {
            value(rank + 3)
        } else {
            own
        }
    );

    let ranks = u32::MAX >> (32 - size);
    assert_eq!(group.ballot(rank % 2 == 0), 0x5555_5555 & ranks);
    assert_eq!(
        group.match_any((rank % 2).into()),
        0x5555_5555 << (rank % 2) & ranks
    );
    assert_eq!(
        (group.match_all(5), group.match_all(rank.into())),
        (ranks, (size == 1).into())
    );
    assert!(group.any(rank == size - 1) && !group.all(rank != 0));
    group.sync();
}

#[test]
fn tiles_and_coalesced_groups_reduce_scan_and_shuffle() {
    #[kernel]
    fn collectives() {
        let block = this_thread_block();
        let warp = block.tiled_partition::<32>();
        check_collectives(block.tiled_partition::<1>());
        check_collectives(block.tiled_partition::<8>());
        check_collectives(warp);
        assert_eq!(
            block.tiled_partition::<4>().shfl_xor(lane_id(), 2),
            lane_id() ^ 2
        );

        let thirds = warp.labeled_partition(lane_id() % 3);
        assert_eq!(thirds.thread_rank(), lane_id() / 3);
        check_collectives(thirds);
        check_collectives(thirds.binary_partition(lane_id() < 10));
        if lane_id() % 5 == 1 {
            assert_eq!(coalesced_threads().num_threads(), 7);
            check_collectives(coalesced_threads());
        }
    }
    collectives::emulate(Grid::new(1, 64)).unwrap();
}

#[test]
fn a_tile_adds_floats_as_a_butterfly() {
    #[kernel]
    fn cancels() {
        // In the order of the ranks, or by neighbours, the first 1 would be lost.
        let x = [1e8, 1.0, -1e8, 1.0_f32][lane_id() as usize];
        assert_eq!(
            this_thread_block().tiled_partition::<4>().reduce_add(x),
            2.0
        );
    }
    cancels::emulate(Grid::new(1, 4)).unwrap();
}

#[test]
fn a_grid_sync_orders_every_block_and_keeps_its_shared_memory() {
    #[kernel]
    fn diffuse(cells: Out<u32>, rounds: u32) {
        shared! { static OWNER: u32; }
        let (grid, i, len) = (this_grid(), global_index(), cells.len());
        if thread_idx().x == 0 {
            OWNER.store(block_idx().x);
        }
        for _ in 0..rounds {
            let sum = unsafe { cells.read((i + 1) % len) + cells.read((i + 100) % len) };
            grid.sync();
            unsafe { cells.write(i, sum) };
            grid.barrier_wait(grid.barrier_arrive());
        }
        assert_eq!(OWNER.load(), block_idx().x);
    }
    let mut want: Vec<u32> = (0..480).collect();
    let mut cells = want.clone();
    for _ in 0..5 {
        want = (0..480)
            .map(|i| want[(i + 1) % 480] + want[(i + 100) % 480])
            .collect();
    }
    diffuse::emulate(Grid::new(10, 48), &mut cells, 5).unwrap();
    assert_eq!(cells, want);
}
