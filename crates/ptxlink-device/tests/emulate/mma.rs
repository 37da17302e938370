use crate::{failure, says};
use ptxlink_device::{ErrorKind, prelude::*};

fn a(row: u32, k: u32) -> i32 {
    ((row * 7 + k * k) % 13) as i32 - 6
}

fn b(k: u32, column: u32) -> i32 {
    ((k * 5 + column * column * 3) % 11) as i32 - 5
}

/// The running lane's fragment of `a × b + 1`.
fn product(depth: u32) -> [i32; 4] {
    let (row, column) = (lane_id() / 4, lane_id() % 4 * 2);
    [
        (row, column),
        (row, column + 1),
        (row + 8, column),
        (row + 8, column + 1),
    ]
    .map(|(row, column)| 1 + (0..depth).map(|k| a(row, k) * b(k, column)).sum::<i32>())
}

/// The running lane's fragments of `a` and `b`, with so many elements in a word.
fn fragments(count: u32, encode: fn(i32) -> u32) -> (U32x4, U32x2) {
    let (group, near) = (lane_id() / 4, lane_id() % 4 * count);
    let far = near + 4 * count;
    let pack = |element: &dyn Fn(u32) -> i32| {
        (0..count)
            .map(|i| encode(element(i)) << (32 / count * i))
            .sum()
    };
    let of_a = [
        (group, near),
        (group + 8, near),
        (group, far),
        (group + 8, far),
    ];
    (
        of_a.map(|(row, k)| pack(&|i| a(row, k + i))).into(),
        [near, far].map(|k| pack(&|i| b(k + i, group))).into(),
    )
}

#[kernel]
fn products() {
    let (ones, floats) = (F32x4::splat(1.0), |depth| {
        F32x4::from(product(depth).map(|n| n as f32))
    });
    let (a, b) = fragments(2, |n| F16::from_f32(n as f32).to_bits().into());
    assert_eq!(unsafe { mma::m16n8k16_f16(a, b, ones) }, floats(16)); // first product
    let (a, b) = fragments(2, |n| Bf16::from_f32(n as f32).to_bits().into());
    assert_eq!(unsafe { mma::m16n8k16_bf16(a, b, ones) }, floats(16));
    let (a, b) = fragments(1, |n| mma::to_tf32(n as f32));
    assert_eq!(unsafe { mma::m16n8k8_tf32(a, b, ones) }, floats(8));
    let (a, b) = fragments(4, |n| (n as u8).into());
    assert_eq!(
        unsafe { mma::m16n8k32_i8(a, b, I32x4::splat(1)) }.to_array(),
        product(32)
    );
}

#[test]
fn every_type_multiplies() {
    products::emulate(Grid::new(1, 64)).unwrap();
}

#[test]
fn a_product_needs_a_whole_warp() {
    says(
        &failure(
            products::emulate(Grid::new(1, 48)),
            ErrorKind::Panic,
            "first product",
        ),
        "this warp has 16",
    );
}

#[test]
fn tf32_rounds_ties_away_from_zero() {
    let rounded = [2049.0, -2049.0, 2048.9, f32::INFINITY].map(|x| f32::from_bits(mma::to_tf32(x)));
    assert_eq!(rounded, [2050.0, -2050.0, 2048.0, f32::INFINITY]);
}

#[test]
fn fragments_load_from_shared_memory() {
    #[kernel(block = 32)]
    fn loads(is_synced: bool) {
        shared! {
            static A: [[F16; 16]; 16];
            static B: [[F16; 8]; 16];
        }
        let lane = lane_id();
        for i in (lane..256).step_by(32) {
            A[i as usize / 16][i as usize % 16].store(F16::from_f32(a(i / 16, i % 16) as f32));
            if i < 128 {
                B[i as usize / 8][i as usize % 8].store(F16::from_f32(b(i / 8, i % 8) as f32));
            }
        }
        if is_synced {
            Warp::ALL.sync();
        }
        let row = lane as usize % 16;
        let left = unsafe { mma::load_matrix_x4(A[row][lane as usize / 16 * 8..].as_ptr()) };
        let right = unsafe { mma::load_matrix_x2_transposed(&B[row]) };
        assert_eq!(
            (left, right),
            fragments(2, |n| F16::from_f32(n as f32).to_bits().into())
        );
    }
    loads::emulate(Grid::new(2, 32), true).unwrap();
    assert_eq!(
        loads::emulate(Grid::new(1, 32), false).unwrap_err().kind(),
        ErrorKind::DataRace
    );
}
