//! The checks of a grid, which `launch` and `emulate` share, and what each partition gives a thread.

use ptxlink_device::{Error, ErrorKind, prelude::*};

#[kernel]
fn strided(values: Out<u32>) {
    values.grid_stride().for_each(|(i, x)| *x += i as u32 + 1);
}

#[kernel]
fn per_thread(values: Out<u32, PerThread>) {
    values
        .element()
        .into_iter()
        .for_each(|(i, x)| *x += i as u32 + 1);
}

#[kernel]
fn per_block(values: Out<u32, PerBlock>) {
    values
        .element()
        .into_iter()
        .for_each(|(i, x)| *x += i as u32 + 1);
}

#[kernel]
fn chunks(values: Out<u32, Chunks<4>>) {
    for (first, chunk) in values.grid_stride() {
        (first..).zip(chunk).for_each(|(i, x)| *x += i as u32 + 1);
    }
}

#[kernel]
fn rows(matrix: Out<u32, Rows>) {
    let columns = matrix.columns();
    if let Some((y, row)) = matrix.row() {
        row.for_each(|(x, value)| *value += (y * columns + x) as u32 + 1);
    }
}

#[kernel]
fn tiles(matrix: Out<u32, Tiles<2, 3>>) {
    let ((left, top), columns) = (matrix.origin(), matrix.columns());
    matrix.for_each(|x, y, value| *value += ((top + y) * columns + left + x) as u32 + 1);
}

#[kernel]
fn cells(matrix: Out<u32, Tiles>) {
    let columns = matrix.columns();
    if let Some(((x, y), value)) = matrix.element() {
        *value += (y * columns + x) as u32 + 1;
    }
}

/// Under any grid, each element is given out exactly once, or the launch is refused and writes nothing.
#[test]
fn each_element_has_one_thread() {
    type Run = fn(Grid, &mut [u32], usize) -> Result<(), Error>;
    let kernels: [Run; 7] = [
        |grid, values, _| strided::emulate(grid, values),
        |grid, values, _| per_thread::emulate(grid, values),
        |grid, values, _| per_block::emulate(grid, values),
        |grid, values, _| chunks::emulate(grid, values),
        |grid, values, columns| rows::emulate(grid, (values, columns)),
        |grid, values, columns| tiles::emulate(grid, (values, columns)),
        |grid, values, columns| cells::emulate(grid, (values, columns)),
    ];
    let mut state = 1u32;
    let mut below = |end: u32| {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        (state >> 16) % end
    };
    for kernel in kernels {
        let mut whole = 0;
        for _ in 0..400 {
            let mut extent = || (below(6) + 1, below(5).max(2) - 1, below(4) / 3 + 1);
            let (grid, columns) = (Grid::new(extent(), extent()), below(8));
            let mut values = vec![0; (columns * below(6)) as usize];
            match kernel(grid, &mut values, columns as usize) {
                Ok(()) => assert!(
                    values.iter().copied().eq(1..=values.len() as u32),
                    "{grid:?}: {values:?}"
                ),
                Err(error) => assert!(
                    error.kind() == ErrorKind::Launch && values.iter().all(|&x| x == 0),
                    "{error}"
                ),
            }
            whole += usize::from(values.first() == Some(&1));
        }
        assert!(whole > 5);
    }
}

const SIDE: u32 = 16;

#[kernel(block = (SIDE, SIDE))]
fn square(shape: &[Atomic<u32>; 4]) {
    note(shape);
}

#[kernel(max_threads = 64, cluster = 4)]
fn bounded(shape: &[Atomic<u32>; 4]) {
    note(shape);
}

#[kernel]
fn free(shape: &[Atomic<u32>; 4]) {
    note(shape);
}

fn note(shape: &[Atomic<u32>; 4]) {
    let sides = [grid_dim().x, grid_dim().y, block_dim().x, block_dim().y];
    shape
        .iter()
        .zip(sides)
        .for_each(|(place, side)| place.store(side));
}

#[test]
fn covering_follows_the_kernel() {
    let shape = |run: fn(Grid, &mut [u32; 4]) -> Result<(), Error>, grid| {
        let mut shape = [0; 4];
        run(grid, &mut shape).unwrap();
        shape
    };
    assert_eq!(shape(free::emulate, Grid::covering(257)), [2, 1, 256, 1]);
    assert_eq!(shape(free::emulate, Grid::covering(0)), [1, 1, 256, 1]);
    assert_eq!(
        shape(free::emulate, Grid::covering_2d(33, 9)),
        [2, 2, 32, 8]
    );
    assert_eq!(
        shape(square::emulate, Grid::covering_2d(33, 9)),
        [3, 1, 16, 16]
    );
    assert_eq!(shape(bounded::emulate, Grid::covering(300)), [8, 1, 64, 1]);
}

#[test]
fn a_wrong_grid_is_refused_with_the_bound() {
    let (shape, values) = (&mut [0; 4], &mut [0; 300]);
    for (outcome, want) in [
        (
            square::emulate(Grid::new(1, 256), shape),
            "cannot launch square: it has `block = (16, 16)`, but the grid's blocks have 256 threads",
        ),
        (
            bounded::emulate(Grid::new(4, (8, 9)), shape),
            "it has `max_threads = 64`, but the grid's blocks have (8, 9) threads",
        ),
        (
            bounded::emulate(Grid::new(6, 1), shape),
            "6 blocks are no whole number of clusters of 4",
        ),
        (
            bounded::emulate(Grid::new(4, 1).cluster(2), shape),
            "it has `cluster = 4`",
        ),
        (
            free::emulate(Grid::new(32, 1).cluster(32), shape),
            "1 to 16 blocks",
        ),
        (
            free::emulate(Grid::new(1, 1025), shape),
            "1 to 1024 threads",
        ),
        (
            free::emulate(Grid::new(1, (u32::MAX, u32::MAX, u32::MAX)), shape),
            "1 to 1024 threads",
        ),
        (free::emulate(Grid::new(1, 0), shape), "1 to 1024 threads"),
        (
            free::emulate(Grid::new(1, (1, 1, 65)), shape),
            "64 threads along z",
        ),
        (free::emulate(Grid::new(0, 1), shape), "needs at least one"),
        (
            free::emulate(Grid::new((1, 65536), 1), shape),
            "at most (2147483647, 65535, 65535)",
        ),
        (
            free::emulate(Grid::covering(usize::MAX), shape),
            "no grid has",
        ),
        (
            free::emulate(Grid::new(1, 1).shared_memory(usize::MAX), shape),
            "bytes of shared memory",
        ),
        (
            per_thread::emulate(Grid::new(1, 256), values),
            "`values` has 300 elements, one for each thread, but the grid has only 256",
        ),
        (
            per_block::emulate(Grid::new(2, 256), values),
            "only 2 blocks",
        ),
        (
            rows::emulate(Grid::new(2, (32, 2)), (values, 30)),
            "`matrix` has 10 rows, but the grid covers only 4: launch 5 blocks",
        ),
        (
            rows::emulate(Grid::new(2, 32), (values, 7)),
            "no whole number of rows of 7 columns",
        ),
        (
            tiles::emulate(Grid::new(1, 32), (values, 30)),
            "Grid::covering_2d(15, 4)",
        ),
        (
            per_thread::emulate(Grid::new((2, 2), 256), values),
            "must have one dimension",
        ),
        (
            cells::emulate(Grid::new((1, 1, 2), (30, 10)), (values, 30)),
            "no third dimension",
        ),
    ] {
        let error = outcome.unwrap_err();
        assert!(
            error.kind() == ErrorKind::Launch && error.to_string().contains(want),
            "{error}"
        );
    }
}

#[kernel]
unsafe fn scatter(to: &[usize], values: Out<u32>) {
    unsafe { values.write(to[global_index()], global_index() as u32) };
}

#[test]
fn any_element_may_be_written_within_bounds() {
    let mut values = [9; 3];
    unsafe { scatter::emulate(Grid::new(1, 2), &[2, 0], &mut values) }.unwrap();
    assert_eq!(values, [1, 9, 0]);
    let error = unsafe { scatter::emulate(Grid::new(1, 1), &[3], &mut values) }.unwrap_err();
    assert_eq!(
        (error.bounds(), &*error.site().unwrap().file),
        (Some((3, 3)), file!())
    );
    let error = unsafe { scatter::emulate(Grid::new(2, 1), &[1, 1], &mut values) }.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::DataRace);
}
