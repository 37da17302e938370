//! Launches each kernel on the GPU, and checks it. A panic ends a context, so that comes last.

use launches::*;
use ptxlink_device::cudarc::driver::{CudaContext, CudaSlice, CudaStream};
use ptxlink_device::{Error, ErrorKind, F16, Grid, synchronize};
use std::sync::Arc;

type Stream = Arc<CudaStream>;
type Outcome = Result<(), Error>;

fn main() -> Outcome {
    let stream = CudaContext::new(0)?.default_stream();
    macro_rules! run {
        ($($check:ident),*) => {$(
            $check(&stream)?;
            println!("ok {}", stringify!($check));
        )*};
    }
    run!(
        views,
        arguments,
        generics,
        partitions,
        large_shared_memory,
        whole_grid,
        clusters,
        constants,
        stack,
        pointers,
        registers
    );
    run!(two_images, one_module_for_each_context, streams, panic);
    Ok(())
}

#[track_caller]
fn refused(outcome: Outcome, text: &str) {
    let error = outcome.unwrap_err();
    assert!(
        error.kind() == ErrorKind::Launch && error.to_string().contains(text),
        "{error}"
    );
}

fn views(stream: &Stream) -> Outcome {
    let x = stream.clone_htod(&[1.0f32, 2.0, 3.0, 4.0])?;
    let mut y = stream.alloc_zeros(4)?;
    saxpy::launch(
        stream,
        Grid::covering(2),
        10.0,
        &x.slice(2..),
        &mut y.slice_mut(1..3),
    )?;
    assert_eq!(stream.clone_dtoh(&y)?, [0.0, 30.0, 40.0, 0.0]);
    let (left, mut right) = y.split_at_mut(2);
    saxpy::launch(stream, Grid::new((2, 3), (1, 2, 2)), 1.0, &left, &mut right)?;
    assert_eq!(stream.clone_dtoh(&y)?, [0.0, 30.0, 40.0, 30.0]);
    saxpy::launch(
        stream,
        Grid::covering(0),
        1.0,
        &stream.null()?,
        &mut stream.null()?,
    )?;
    synchronize(stream)
}

fn odd(i: u8) -> Odd {
    let steps = [
        Step::Keep,
        Step::Add(i.into()),
        Step::Scale {
            by: i.into(),
            flip: true,
        },
    ];
    Odd {
        small: i,
        wide: u128::MAX / (u128::from(i) + 2),
        pair: (i.into(), -i16::from(i)),
        step: steps[usize::from(i % 3)],
    }
}

fn arguments(stream: &Stream) -> Outcome {
    let (one, two) = (stream.clone_htod(&[8u8])?, stream.clone_htod(&[0i64, 16])?);
    let (mut count, mut out) = (stream.alloc_zeros(1)?, stream.clone_htod(&[odd(0)])?);
    let mut launch = |two: &CudaSlice<i64>| {
        parameters::launch(
            stream,
            Grid::new(1, 1),
            true,
            (),
            odd(5),
            F16::from_f32(2.0),
            [0, 0, 4],
            &one,
            two,
            &mut count,
            &mut out,
        )
    };
    launch(&two)?;
    refused(
        launch(&stream.alloc_zeros(3)?),
        "`two` must have a length of 2, but the buffer's is 3",
    );
    assert_eq!(
        (stream.clone_dtoh(&count)?[0], stream.clone_dtoh(&out)?[0]),
        (31, odd(5))
    );

    let mut values = stream.clone_htod(&(0..32).map(|i| [odd(i); 2]).collect::<Vec<_>>())?;
    exchange::launch(stream, Grid::new(1, 32), &mut values)?;
    assert!(
        stream
            .clone_dtoh(&values)?
            .into_iter()
            .eq((0..32).map(|i| [odd(i ^ 1), odd(31 - i)]))
    );
    refused(
        exchange::launch(stream, Grid::new(1, 64), &mut values),
        "`block = 32`",
    );
    Ok(())
}

fn generics(stream: &Stream) -> Outcome {
    let (x, mut sums) = (
        stream.clone_htod(&(0..256).collect::<Vec<u64>>())?,
        stream.alloc_zeros(2)?,
    );
    block_sums::launch::<_, 128>(stream, Grid::covering(256), &x, &mut sums)?;
    assert_eq!(stream.clone_dtoh(&sums)?, [8128, 24512]);
    block_sums::launch::<_, 64>(stream, Grid::covering(128), &x, &mut sums)?;
    assert_eq!(stream.clone_dtoh(&sums)?, [2016, 6112]);
    let (x, mut sums) = (
        stream.clone_htod(&[F16::from_f32(0.5); 64])?,
        stream.alloc_zeros(1)?,
    );
    block_sums::launch::<F16, 64>(stream, Grid::covering(64), &x, &mut sums)?;
    assert_eq!(stream.clone_dtoh(&sums)?[0].to_f32(), 32.0);
    Ok(())
}

fn partitions(stream: &Stream) -> Outcome {
    let mut values = stream.alloc_zeros(8)?;
    chunks::launch(stream, Grid::new((1, 2), 2), &mut values)?;
    assert_eq!(stream.clone_dtoh(&values)?, [3, 3, 3, 6, 6, 6, 8, 8]);
    let mut matrix = stream.alloc_zeros(37 * 11)?;
    rows::launch(stream, Grid::new((3, 2), (8, 4, 2)), (&mut matrix, 37))?;
    tiles::launch(stream, Grid::new((3, 2), (8, 4)), (&mut matrix, 37))?;
    assert!(
        stream
            .clone_dtoh(&matrix)?
            .into_iter()
            .eq((0..37 * 11).map(|i| 2 * (100 * (i / 37) + i % 37)))
    );
    refused(
        tiles::launch(stream, Grid::new(1, 32), (&mut matrix, 37)),
        "Grid::covering_2d(19, 4)",
    );
    Ok(())
}

fn large_shared_memory(stream: &Stream) -> Outcome {
    for len in [100, 16_000] {
        let mut values = stream.clone_htod(&(0..len).collect::<Vec<u32>>())?;
        reverse::launch(
            stream,
            Grid::new(1, 256).shared_memory(4 * len as usize),
            &mut values,
        )?;
        assert!(stream.clone_dtoh(&values)?.into_iter().eq((0..len).rev()));
        refused(
            reverse::launch(
                stream,
                Grid::new(1, 256).shared_memory(1 << 20),
                &mut values,
            ),
            "bytes of dynamic shared memory on this GPU",
        );
    }
    Ok(())
}

fn whole_grid(stream: &Stream) -> Outcome {
    let (mut count, mut seen) = (stream.alloc_zeros(1)?, stream.alloc_zeros(20)?);
    count_blocks::launch(stream, Grid::new(20, 64), &mut count, &mut seen)?;
    assert_eq!(stream.clone_dtoh(&seen)?, [20; 20]);
    refused(
        count_blocks::launch(stream, Grid::new(100_000, 64), &mut count, &mut seen),
        "must run at once",
    );
    Ok(())
}

fn clusters(stream: &Stream) -> Outcome {
    let mut ranks = stream.alloc_zeros(32)?;
    pair_ranks::launch(stream, Grid::covering(32 * 256), &mut ranks)?;
    assert!(
        stream
            .clone_dtoh(&ranks)?
            .into_iter()
            .eq((0..32).map(|i| i % 2))
    );
    for size in [4, 16] {
        cluster_ranks::launch(stream, Grid::new(32, 32).cluster(size), &mut ranks)?;
        assert!(
            stream
                .clone_dtoh(&ranks)?
                .into_iter()
                .eq((0..32).map(|i| i % size))
        );
    }
    refused(
        pair_ranks::launch(stream, Grid::new(33, 32), &mut ranks),
        "no whole number of clusters",
    );
    Ok(())
}

fn constants(stream: &Stream) -> Outcome {
    let mut values = stream.alloc_zeros(4)?;
    weigh::launch(stream, Grid::covering(2), &mut values.slice_mut(..2))?;
    WEIGHTS::upload(stream, [5.0, 6.0])?;
    weigh::launch(stream, Grid::covering(2), &mut values.slice_mut(2..))?;
    assert_eq!(stream.clone_dtoh(&values)?, [1.0, 2.0, 5.0, 6.0]);
    Ok(())
}

/// Both images have the constant. In a new context, one is loaded before it is first set and one after.
fn two_images(_: &Stream) -> Outcome {
    let stream = CudaContext::new_non_primary(0, 0)?.default_stream();
    let mut values = stream.alloc_zeros(1)?;
    for offset in [10, 1000] {
        library::OFFSET::upload(&stream, offset)?;
        library::shift::launch(&stream, Grid::covering(1), &mut values)?;
        shift_twice::launch(&stream, Grid::covering(1), &mut values)?;
    }
    assert_eq!(stream.clone_dtoh(&values)?, [3030]);
    Ok(())
}

fn stack(stream: &Stream) -> Outcome {
    let mut numbers: Vec<u32> = (0..10_000u32)
        .map(|i| i.wrapping_mul(2_654_435_761))
        .collect();
    let mut values = stream.clone_htod(&numbers)?;
    sort::launch(stream, Grid::new(1, 1), &mut values)?;
    numbers.sort_unstable();
    assert!(stream.clone_dtoh(&values)? == numbers);
    Ok(())
}

fn pointers(stream: &Stream) -> Outcome {
    let from = stream.clone_htod(&[1u32, 2, 3])?;
    let (mut to, mut mirror) = (stream.alloc_zeros(3)?, stream.alloc_zeros(3)?);
    unsafe { scatter::launch(stream, Grid::new(1, 3), &from, &mut to, &mut mirror) }?;
    assert_eq!(
        [stream.clone_dtoh(&to)?, stream.clone_dtoh(&mirror)?],
        [[2, 3, 4], [3, 2, 1]]
    );
    Ok(())
}

fn registers(stream: &Stream) -> Outcome {
    let mut values = stream.clone_htod(&[[0.0; 48]])?;
    match hungry::launch(stream, Grid::new(1, 1024), 1, &mut values) {
        // An unoptimised kernel keeps its numbers on the stack.
        Ok(()) => println!("a block of 1,024 threads fits"),
        error => refused(error, "`max_threads = 1024`"),
    }
    Ok(())
}

fn one_module_for_each_context(stream: &Stream) -> Outcome {
    let tally = |stream: &Stream| -> Result<u32, Error> {
        let mut count = stream.alloc_zeros(1)?;
        tally::launch(stream, Grid::new(1, 1), &mut count)?;
        Ok(stream.clone_dtoh(&count)?[0])
    };
    assert_eq!([tally(stream)?, tally(stream)?], [1, 2]);
    assert_eq!(tally(&CudaContext::new(0)?.default_stream())?, 3);
    assert_eq!(
        std::thread::scope(|s| s.spawn(|| tally(stream)).join().unwrap())?,
        4
    );
    for _ in 0..2 {
        assert_eq!(
            tally(&CudaContext::new_non_primary(0, 0)?.default_stream())?,
            1
        );
    }
    assert_eq!(tally(stream)?, 5);
    Ok(())
}

/// Each launch reads what the one before wrote on the other stream.
fn streams(stream: &Stream) -> Outcome {
    const LEN: usize = 1 << 22;
    let (first, second) = (
        stream.context().new_stream()?,
        stream.context().new_stream()?,
    );
    let (mut a, mut b) = (
        first.clone_htod(&vec![1.0f32; LEN])?,
        second.alloc_zeros(LEN)?,
    );
    for _ in 0..5 {
        saxpy::launch(&first, Grid::new(1, 256), 1.0, &a, &mut b)?;
        saxpy::launch(&second, Grid::covering(LEN), 1.0, &b, &mut a)?;
    }
    assert!(first.clone_dtoh(&a)?.iter().all(|&x| x == 89.0));
    Ok(())
}

fn panic(stream: &Stream) -> Outcome {
    let (x, mut y) = (stream.alloc_zeros(300)?, stream.alloc_zeros(301)?);
    saxpy::launch(stream, Grid::covering(301), 1.0, &x, &mut y)?;
    let error = Error::from(stream.clone_dtoh(&y).unwrap_err());
    println!("{error}");
    assert_eq!(
        (error.kind(), error.kernel(), error.bounds()),
        (ErrorKind::Panic, Some("saxpy"), Some((300, 300)))
    );
    let site = error.site().unwrap();
    assert!(
        site.file.ends_with("lib.rs") && (site.line, site.block.x, site.thread.x) == (11, 1, 44),
        "{site:?}"
    );
    assert_ne!(synchronize(stream).unwrap_err().kind(), ErrorKind::Panic);
    Ok(())
}
