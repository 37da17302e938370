//! Plain types, in shared memory and in shuffles, and in generic kernels.

use ptxlink_device::prelude::*;

#[derive(Clone, Copy, Debug, PartialEq, Plain)]
#[repr(u8)]
enum Step {
    Keep = 3,
    Flip(u16, bool),
    Mark { letter: char } = 9,
}

#[derive(Clone, Copy, Debug, PartialEq, Plain)]
#[repr(C)]
enum Wide {
    Flag(bool),
    Number(u64),
}

#[derive(Clone, Copy, Debug, PartialEq, Plain)]
#[repr(C, packed)]
struct Packed<T> {
    first: bool,
    rest: [T; 2],
}

/// Reads bytes as a `T`, as a kernel that races might.
fn read_as<T: Plain + Default>(bytes: &[u8], value: Out<T, PerThread>) {
    dynamic_shared::<u8>()
        .iter()
        .zip(bytes)
        .for_each(|(place, &byte)| place.store(byte));
    *value.element().unwrap().1 = dynamic_shared::<T>()[0].load();
}

impl Default for Step {
    fn default() -> Self {
        Self::Flip(77, false)
    }
}

impl Default for Wide {
    fn default() -> Self {
        Self::Number(77)
    }
}

impl Default for Packed<char> {
    fn default() -> Self {
        Self {
            first: false,
            rest: ['a'; 2],
        }
    }
}

#[kernel(for T in [bool, Step, Wide, Packed<char>])]
fn pun<T: Plain + Default>(bytes: &[u8], value: Out<T, PerThread>) {
    read_as(bytes, value);
}

#[test]
fn any_bytes_in_shared_memory_load_as_a_value() {
    macro_rules! pun {
        ($type:ty, $bytes:expr) => {{
            let mut value = [<$type>::default()];
            pun::emulate::<$type>(Grid::new(1, 1).shared_memory(16), &$bytes, &mut value).unwrap();
            value[0]
        }};
    }
    assert_eq!(u8::from(pun!(bool, [0xff])), 1);
    assert_eq!(pun!(Step, [200; 8]), Step::Keep);
    assert_eq!(
        pun!(Step, [4, 0, 1, 2, 7, 0, 0, 0]),
        Step::Flip(0x201, true)
    );
    assert_eq!(
        pun!(Step, [9, 0, 0, 0, 0, 0xd8, 0, 0]),
        Step::Mark { letter: '\u{fffd}' }
    );
    assert_eq!(pun!(Wide, [5; 16]), Wide::Flag(true));
    assert_eq!(
        pun!(Wide, [1, 0, 0, 0, 9, 9, 9, 9, 2, 0, 0, 0, 0, 0, 0, 0]),
        Wide::Number(2)
    );
    assert_eq!(
        pun!(Packed<char>, [2, b'x', 0, 0, 0, 9, 9, 9, 9]),
        Packed {
            first: false,
            rest: ['x', '\u{fffd}']
        }
    );
}

#[kernel(for T in [u8, [u16; 3], (f64, u8), Step], block = 32)]
fn swap<T: Plain>(values: Out<T, PerThread>) {
    let (_, value) = values.element().unwrap();
    *value = Warp::ALL.shuffle_xor(*value, 1);
}

#[test]
fn shuffles_take_any_plain_type() {
    macro_rules! check {
        ($($make:expr),*) => {$(
            let mut values: Vec<_> = (0..32u8).map($make).collect();
            swap::emulate(Grid::new(1, 32), &mut values).unwrap();
            assert!(values.into_iter().eq((0..32u8).map(|i| i ^ 1).map($make)));
        )*};
    }
    check!(
        |i| i,
        |i| [1, 2, u16::from(i)],
        |i| (f64::from(i), i),
        |i| Step::Mark { letter: i.into() }
    );
}

fn tile<const WHICH: usize>() -> &'static Shared<u32> {
    shared! { static TILE: u32; }
    TILE
}

#[kernel(for N in [2, 4], block = N)]
fn apart<const N: usize>(sums: Out<u32, PerBlock>) {
    shared! {
        static ONES: [u32; N];
        static TENS: [u32; N];
    }
    let t = thread_idx().x as usize;
    ONES[t].store(1);
    TENS[t].store(10);
    sync_threads();
    if let Some((_, sum)) = sums.element() {
        tile::<0>().store(100);
        tile::<1>().store(1000);
        *sum = ONES
            .iter()
            .chain(TENS.iter())
            .chain([tile::<0>(), tile::<1>()])
            .map(Shared::load)
            .sum();
    }
}

#[test]
fn each_instance_has_its_own_shared_memory() {
    let mut sums = [0; 2];
    apart::emulate::<2>(Grid::covering(4), &mut sums).unwrap();
    assert_eq!(sums, [1122; 2]);
    apart::emulate::<4>(Grid::covering(8), &mut sums).unwrap();
    assert_eq!(sums, [1144; 2]);
}

#[kernel]
fn third(x: &[f32]) {
    assert!(x[2] > 0.0);
}

#[test]
#[should_panic = "out of bounds"]
fn a_kernel_that_is_called_as_a_function_unwinds() {
    third(&[1.0]);
}

static KEPT: std::sync::OnceLock<&Shared<u32>> = std::sync::OnceLock::new();

#[kernel]
fn keep() {
    shared! { static PLACE: u32; }
    KEPT.get_or_init(|| &PLACE).store(1);
}

#[test]
fn shared_memory_is_of_no_use_on_another_thread_of_the_host() {
    keep::emulate(Grid::new(1, 1)).unwrap();
    let elsewhere = |f: fn()| std::thread::spawn(f).join().is_ok();
    assert!(!elsewhere(|| KEPT.get().unwrap().store(2)));
    assert!(!elsewhere(|| KEPT.get().unwrap().atomic().store(2)));
    assert!(!elsewhere(|| keep::emulate(Grid::new(1, 1)).unwrap()));
}
