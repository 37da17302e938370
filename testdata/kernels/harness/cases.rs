use crate::{Case, mix, next};

const EDGES: usize = 28;

const INTS: [u128; EDGES] = [
    0, 1, 2, 3, 10, 64, 127, 128, 255,
    1 << 31, u32::MAX as u128, 1 << 32, 1 << 63, u64::MAX as u128, 1 << 64, (1 << 64) + 1,
    // Ties and near-ties when rounded to f32 and to f64.
    (1 << 24) + 1, (1 << 53) + 1, (1 << 100) + (1 << 76), (1 << 100) + (1 << 76) + 1, (1 << 100) + (1 << 47) + 1,
    10u128.pow(38), i128::MAX as u128, i128::MIN as u128, i128::MIN as u128 + 1,
    i64::MIN as u128, -7i128 as u128, u128::MAX,
];

macro_rules! float_edges {
    ($float:ty) => {[
        0.0, -0.0, 1.0, -1.0, 0.5, -0.5, 2.5, -1.5, 3.7, 0.1, 10.0, -87.25, 300.75, 1e25, -1e25,
        0.5 - <$float>::EPSILON / 4.0, // rounds wrongly if a half is added
        1.0 / <$float>::EPSILON + 1.0, // likewise
        (1u128 << 63) as $float, (1u128 << 64) as $float, (1u128 << 127) as $float, i128::MIN as $float,
        u128::MAX as $float, <$float>::MAX, <$float>::MIN_POSITIVE, <$float>::from_bits(3),
        <$float>::INFINITY, <$float>::NEG_INFINITY, <$float>::NAN,
    ]};
}

const DOUBLES: [f64; EDGES] = float_edges!(f64);
const SINGLES: [f32; EDGES] = float_edges!(f32);

pub fn case(thread: usize) -> Case {
    let state = &mut mix(mix(0x5eed, thread as u64), 1);
    let (z, seed) = (float(state), next(state));
    let (i, j) = (thread / EDGES, thread % EDGES);
    let (a, b, x, y, p, q) = if i < EDGES {
        (INTS[i], INTS[j], DOUBLES[i], DOUBLES[j], SINGLES[i], SINGLES[j])
    } else {
        (int(state), int(state), float(state), float(state), float(state) as f32, float(state) as f32)
    };
    Case { a, b, x, y, z, seed, p, q, r: z as f32, thread: thread as u32 }
}

/// A random integer of a random width.
fn int(state: &mut u64) -> u128 {
    ((next(state) as u128) << 64 | next(state) as u128) >> (next(state) % 128)
}

/// A random float of either sign, no larger than 128.
fn float(state: &mut u64) -> f64 {
    next(state) as i64 as f64 / (1u64 << (56 + next(state) % 8)) as f64
}
