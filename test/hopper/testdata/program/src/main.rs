//! Compares each kernel with its twin in the cubin that the first argument names. A second picks one kernel.

use ptxlink_device::cudarc::driver::{CudaContext, CudaSlice, LaunchConfig, PushKernelArg};
use ptxlink_device::cudarc::nvrtc::Ptx;
use ptxlink_device::tensor::Layout;
use ptxlink_device::{Error, Grid};
use twins::*;

const MOST_BLOCKS: u32 = 64;
const SHARED: u32 = 32 << 10;
/// Room for the results of any kernel.
const RESULTS: usize = 1 << 20;

/// Four for each thread: two floats, which start with every pair of special ones, and two of any bits.
fn words() -> Vec<u32> {
    let special = [
        0.0,
        1e-40,
        0.0009765625,
        0.5,
        1.0625,
        2.5,
        127.5,
        255.5,
        448.0,
        464.0,
        465.0,
        57344.0,
        61440.0,
        65520.0,
        f32::MAX,
        f32::INFINITY,
        f32::NAN,
    ];
    let special: Vec<u32> = special
        .iter()
        .flat_map(|x| [x.to_bits(), x.to_bits() ^ 1 << 31])
        .collect();
    let mut state = 1u64;
    let mut random = || {
        state = state
            .wrapping_mul(6364136223846793005)
            .wrapping_add(1442695040888963407);
        (state >> 32) as u32
    };
    let thread = |i: usize| {
        // From 2⁻²⁰ to 2²⁰, and half of them with few bits, which makes ties.
        let mut float = || {
            random()
                & if i.is_multiple_of(2) {
                    0x807f_ffff
                } else {
                    0x8078_0000
                }
                | (107 + random() % 40) << 23
        };
        let (x, y) = match special.get(i / special.len()) {
            Some(&x) => (x, special[i % special.len()]),
            None => (float(), float()),
        };
        [x, y, random(), random()]
    };
    (0..MOST_BLOCKS as usize * 128).flat_map(thread).collect()
}

fn main() -> Result<(), Error> {
    let stream = CudaContext::new(0)?.default_stream();
    let cuda = stream
        .context()
        .load_module(Ptx::from_file(std::env::args().nth(1).expect("a cubin")))?;
    let host_words = words();
    let words = stream.clone_htod(&host_words)?;
    let mut agree = true;
    type Launch<'a> = &'a dyn Fn(Grid, &mut CudaSlice<u64>) -> Result<(), Error>;
    let mut check = |name: &str, blocks: u32, threads: u32, launch: Launch| {
        if std::env::args().nth(2).is_some_and(|only| only != name) {
            return Ok(());
        }
        let (mut ours, mut theirs) = (
            stream.alloc_zeros::<u64>(RESULTS)?,
            stream.alloc_zeros::<u64>(RESULTS)?,
        );
        let config = LaunchConfig {
            grid_dim: (blocks, 1, 1),
            block_dim: (threads, 1, 1),
            shared_mem_bytes: SHARED,
        };
        let twin = cuda.load_function(name.trim_end_matches(" on the host"))?;
        unsafe {
            stream
                .launch_builder(&twin)
                .arg(&words)
                .arg(&mut theirs)
                .launch(config)
        }?;
        let theirs = stream.clone_dtoh(&theirs)?;
        launch(
            Grid::new(blocks, threads).shared_memory(SHARED as usize),
            &mut ours,
        )?;
        let ours = stream.clone_dtoh(&ours)?;
        let mut is_right = theirs.iter().any(|&result| result != 0);
        let all = (blocks * threads) as usize;
        for (result, (ours, theirs)) in ours.chunks(all).zip(theirs.chunks(all)).enumerate() {
            if let Some(at) = (0..ours.len()).find(|&at| ours[at] != theirs[at]) {
                println!(
                    "{name}: result {result} of thread {at} is {:#x}, and in C++ {:#x}, from {:x?}",
                    ours[at],
                    theirs[at],
                    &host_words[4 * at..][..4]
                );
                is_right = false;
            }
        }
        println!("{} {name}", if is_right { "ok" } else { "FAILED" });
        agree &= is_right;
        Ok::<_, Error>(())
    };
    unsafe {
        check("numbers", MOST_BLOCKS, 128, &|grid, out| {
            numbers::launch(&stream, grid, &words, out)
        })?;
        check("numbers on the host", MOST_BLOCKS, 128, &|grid, out| {
            let mut results = vec![0; RESULTS];
            numbers::emulate(grid, &host_words, &mut results)?;
            Ok(stream.memcpy_htod(&results, out)?)
        })?;
        check("alignments", 1, 128, &|grid, out| {
            alignments::launch(
                &stream,
                grid,
                3,
                Wide(core::array::from_fn(|i| 1000 * i as u32)),
                40,
                out,
            )
        })?;
        check("fragments", 2, 128, &|grid, out| {
            fragments::launch(&stream, grid, &words, out)
        })?;
        check("products", 1, 128, &|grid, out| {
            products::launch(&stream, grid, &words, out)
        })?;
        check("clusters", 6, 128, &|grid, out| {
            clusters::launch(&stream, grid, &words, out)
        })?;
        check("tensors", 2, 128, &|grid, out| {
            let (mut stored, mut rest) = out.split_at_mut(4 * 256);
            let gaps = Layout::strided([3, 9, 24], [400, 28, 1]);
            let (middle, narrow) = ((&words, [2, 2, 2, 8, 16]), (&words, [2, 4, 8, 8]));
            tensors::launch(
                &stream,
                grid,
                (&words, [20, 44]),
                (&words, gaps),
                middle,
                narrow,
                (&mut stored, [4, 256]),
                &mut rest,
            )
        })?;
        check("roles", 2, 256, &|grid, out| {
            roles::launch(&stream, grid, &words, out)
        })?;
    }
    std::process::exit(i32::from(!agree))
}
