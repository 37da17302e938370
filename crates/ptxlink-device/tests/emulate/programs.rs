//! Correct programs of the usual kinds, which must give the right values and no report.

use ptxlink_device::{cg::*, prelude::*};

fn numbers(len: usize) -> Vec<u32> {
    (0..len as u32)
        .map(|i| i.wrapping_mul(2_654_435_761) >> 24)
        .collect()
}

/// A tree in shared memory, whose last steps only a warp takes.
#[kernel(for N in [64, 1024], block = N)]
fn block_sums<const N: usize>(values: &[u32], sums: Out<u32, PerBlock>) {
    shared! { static PARTS: [u32; N]; }
    let i = thread_idx().x as usize;
    PARTS[i].store(values.get(global_index()).copied().unwrap_or(0));
    for half in (0..N.ilog2()).rev().map(|level| 1 << level) {
        match half {
            32.. => sync_threads(),
            _ => Warp::ALL.sync(),
        }
        if i < half {
            PARTS[i].store(PARTS[i].load() + PARTS[i + half].load());
        }
    }
    if let Some((_, sum)) = sums.element() {
        *sum = PARTS[0].load();
    }
}

#[test]
fn reductions_run_side_by_side() {
    let values = numbers(2500);
    let want = |size| {
        values
            .chunks(size)
            .map(|chunk| chunk.iter().sum())
            .collect::<Vec<u32>>()
    };
    // Between them they need more stacks than launches may hold at once.
    std::thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| {
                let (mut small, mut large) = (vec![0; 40], vec![0; 3]);
                block_sums::emulate::<64>(Grid::covering(2500), &values, &mut small).unwrap();
                block_sums::emulate::<1024>(Grid::covering(2500), &values, &mut large).unwrap();
                assert_eq!((small, large), (want(64), want(1024)));
            });
        }
    });
}

#[test]
fn a_scan_chains_its_blocks() {
    #[kernel(block = 128)]
    fn scan(values: Out<u32, PerThread>, totals: Out<u32>, ready: &[Atomic<u32>]) {
        shared! {
            static WARPS: [u32; 4];
            static BEFORE: u32;
        }
        let (warp, block) = (
            this_thread_block().tiled_partition::<32>(),
            block_idx().x as usize,
        );
        let (value, rank) = (values.element(), warp.meta_group_rank() as usize);
        let within = warp.inclusive_scan_add(value.as_ref().map_or(0, |(_, value)| **value));
        if warp.thread_rank() == 31 {
            WARPS[rank].store(within);
        }
        sync_threads();
        let below = |rank| WARPS[..rank].iter().map(Shared::load).sum::<u32>();
        if thread_idx().x == 0 {
            let before = block.checked_sub(1).map_or(0, |previous| {
                while ready[previous].load() == 0 {}
                fence_device();
                unsafe { totals.read(previous) }
            });
            unsafe { totals.write(block, before + below(4)) };
            fence_device();
            ready[block].store(1);
            BEFORE.store(before);
        }
        sync_threads();
        if let Some((_, value)) = value {
            *value = BEFORE.load() + below(rank) + within;
        }
    }
    let mut values = numbers(1000);
    let want: Vec<u32> = (1..=1000).map(|len| values[..len].iter().sum()).collect();
    scan::emulate(Grid::covering(1000), &mut values, &mut [0; 8], &mut [0; 8]).unwrap();
    assert_eq!(values, want);
}

#[test]
fn a_histogram_counts_in_shared_memory() {
    #[kernel(block = 256)]
    fn histogram(values: &[u32], totals: &[Atomic<u32>; 256]) {
        shared! { static COUNTS: [u32; 256]; }
        let own = thread_idx().x as usize;
        COUNTS[own].store(0);
        sync_threads();
        for i in grid_stride(values.len()) {
            COUNTS[values[i] as usize].atomic().fetch_add(1);
        }
        sync_threads();
        totals[own].fetch_add(COUNTS[own].load());
    }
    let (values, mut totals, mut want) = (numbers(20_000), [0; 256], [0; 256]);
    values.iter().for_each(|&value| want[value as usize] += 1);
    histogram::emulate(Grid::new(3, 256), &values, &mut totals).unwrap();
    assert_eq!(totals, want);
}

#[test]
fn a_softmax_gives_each_warp_a_row() {
    #[kernel]
    fn softmax(mut matrix: Out<f32, Rows>) {
        let warp = this_thread_block().tiled_partition::<32>();
        let Some((_, row)) = matrix.reborrow().row() else {
            return;
        };
        let most = warp.reduce_max(row.fold(f32::MIN, |most, (_, x)| most.max(*x)));
        let Some((_, row)) = matrix.reborrow().row() else {
            return;
        };
        let sum = warp.reduce_add(row.map(|(_, x)| fast::exp(*x - most)).sum::<f32>());
        let Some((_, row)) = matrix.row() else { return };
        row.for_each(|(_, x)| *x = fast::exp(*x - most) / sum);
    }
    let input: Vec<f32> = numbers(7 * 90)
        .into_iter()
        .map(|n| n as f32 / 50.0)
        .collect();
    let mut matrix = input.clone();
    softmax::emulate(Grid::new(2, (32, 4)), (&mut matrix, 90)).unwrap();
    for (got, row) in matrix.chunks(90).zip(input.chunks(90)) {
        let sum: f32 = row.iter().map(|x| x.exp()).sum();
        assert!(
            got.iter()
                .zip(row)
                .all(|(got, x)| (got - x.exp() / sum).abs() < 1e-6)
        );
    }
}

#[test]
fn a_product_goes_by_tiles() {
    #[kernel(block = (8, 8))]
    fn product(a: &[u32], b: &[u32], c: Out<u32, Tiles>) {
        shared! {
            static A: [[u32; 8]; 8];
            static B: [[u32; 8]; 8];
        }
        let (n, (column, row)) = (c.columns(), c.origin());
        let (x, y) = (thread_idx().x as usize, thread_idx().y as usize);
        let at = |matrix: &[u32], row, column| {
            if row < n && column < n {
                matrix[row * n + column]
            } else {
                0
            }
        };
        let mut sum = 0;
        for start in (0..n).step_by(8) {
            A[y][x].store(at(a, row, start + x));
            B[y][x].store(at(b, start + y, column));
            sync_threads();
            sum += (0..8).map(|k| A[y][k].load() * B[k][x].load()).sum::<u32>();
            sync_threads();
        }
        if let Some((_, c)) = c.element() {
            *c = sum;
        }
    }
    let (both, mut c) = (numbers(800), vec![0; 400]);
    let (a, b) = both.split_at(400);
    product::emulate(Grid::covering_2d(20, 20), a, b, (&mut c, 20)).unwrap();
    let want: Vec<u32> = (0..400)
        .map(|i| {
            (0..20)
                .map(|k| a[i / 20 * 20 + k] * b[k * 20 + i % 20])
                .sum()
        })
        .collect();
    assert_eq!(c, want);
}

#[test]
fn a_filter_comes_out_in_the_same_order_every_time() {
    #[kernel]
    fn keep_odd(values: &[u32], kept: Out<u32>, len: &Atomic<u32>) {
        for i in grid_stride(values.len()).filter(|&i| values[i] % 2 == 1) {
            let group = coalesced_threads();
            let first = if group.thread_rank() == 0 {
                len.fetch_add(group.num_threads())
            } else {
                0
            };
            unsafe {
                kept.write(
                    (group.shfl(first, 0) + group.thread_rank()) as usize,
                    values[i],
                )
            };
        }
    }
    let mut values = numbers(1000);
    let [mut kept, again] = [(); 2].map(|()| {
        let (mut kept, mut len) = (vec![0; 1000], 0);
        keep_odd::emulate(Grid::new(3, 80), &values, &mut kept, &mut len).unwrap();
        kept[..len as usize].to_vec()
    });
    assert_eq!(kept, again);
    values.retain(|value| value % 2 == 1);
    values.sort();
    kept.sort();
    assert_eq!(kept, values);
}
