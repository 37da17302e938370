//! Tensor cores, with fragments laid out as the PTX manual gives.
//!
//! Lanes come in groups of four. A group has one row of `a` and `c` and the row 8 below it, and one
//! column of `b`. Each lane of the group has a quarter of each half of the depth.

use super::launch::with;
use super::maths::Half;
use super::warp::{LANES, Offer, exchange};
use super::{Access, touch};
use crate::vector::{F32x4, I32x4, U32x2, U32x4};
use core::array;

/// The type of the elements of `a` and `b`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Element {
    F16,
    Bf16,
    Tf32,
    I8,
}

/// A row of `a` or a column of `b`. Every product of two elements is exact in an `f64`.
type Vector = [f64; 32];

impl Element {
    fn per_word(self) -> usize {
        match self {
            Self::Tf32 => 1,
            Self::F16 | Self::Bf16 => 2,
            Self::I8 => 4,
        }
    }

    fn unpack(self, word: u32, at: usize) -> f64 {
        match self {
            Self::F16 => Half::F16.widen((word >> (16 * at)) as u16).into(),
            Self::Bf16 => Half::Bf16.widen((word >> (16 * at)) as u16).into(),
            Self::Tf32 => f32::from_bits(word & !TF32_UNUSED).into(),
            Self::I8 => ((word >> (8 * at)) as i8).into(),
        }
    }

    /// The vector of which each lane of a group has these two words.
    fn gather(self, offers: &[Offer; LANES], group: usize, words: [usize; 2]) -> Vector {
        let (mut vector, count, mut k) = ([0.0; 32], self.per_word(), 0);
        while k < 8 * count {
            let word = k / count;
            vector[k] = self.unpack(
                offers[4 * group + word % 4].words[words[word / 4]],
                k % count,
            );
            k += 1;
        }
        vector
    }

    /// Adds a dot product to the bits of an element of `c`.
    fn accumulate(self, row: &Vector, column: &Vector, c: u32) -> u32 {
        let (mut sum, mut k, depth) = (0.0, 0, 8 * self.per_word());
        while k < depth {
            sum += row[k] * column[k];
            k += 1;
        }
        match self {
            Self::I8 => c.wrapping_add_signed(sum as i32),
            _ => ((sum + f32::from_bits(c) as f64) as f32).to_bits(),
        }
    }
}

const TF32_UNUSED: u32 = 0x1fff;

pub(crate) fn to_tf32(x: f32) -> u32 {
    let bits = if x.is_nan() {
        0x7fff_ffff
    } else {
        x.to_bits() + TF32_UNUSED.div_ceil(2)
    };
    bits & !TF32_UNUSED
}

/// A lane's fragment of `c`.
pub(crate) trait Sums {
    fn to_bits(self) -> [u32; 4];
    fn from_bits(bits: [u32; 4]) -> Self;
}

impl Sums for F32x4 {
    fn to_bits(self) -> [u32; 4] {
        self.to_array().map(f32::to_bits)
    }
    fn from_bits(bits: [u32; 4]) -> Self {
        bits.map(f32::from_bits).into()
    }
}

impl Sums for I32x4 {
    fn to_bits(self) -> [u32; 4] {
        self.to_array().map(i32::cast_unsigned)
    }
    fn from_bits(bits: [u32; 4]) -> Self {
        bits.map(u32::cast_signed).into()
    }
}

#[track_caller]
pub(crate) fn multiply<C: Sums>(element: Element, a: U32x4, b: U32x2, c: C) -> C {
    let name = match element {
        Element::F16 => "`m16n8k16_f16`",
        Element::Bf16 => "`m16n8k16_bf16`",
        Element::Tf32 => "`m16n8k8_tf32`",
        Element::I8 => "`m16n8k32_i8`",
    };
    require_whole_warp(name);
    let c = c.to_bits();
    let words = [c[0], c[1], c[2], c[3], a.x, a.y, a.z, a.w, b.x, b.y];
    let [d0, d1, d2, d3, ..] = exchange(
        name,
        u32::MAX,
        Offer {
            words,
            ..Offer::of(0)
        },
        &|offers, _| {
            let rows: [Vector; 16] =
                array::from_fn(|row| element.gather(offers, row % 8, [4 + row / 8, 6 + row / 8]));
            let columns: [Vector; 8] =
                array::from_fn(|column| element.gather(offers, column, [8, 9]));
            for (lane, offer) in offers.iter_mut().enumerate() {
                for (at, c) in offer.words[..4].iter_mut().enumerate() {
                    *c = element.accumulate(
                        &rows[lane / 4 + at / 2 * 8],
                        &columns[lane % 4 * 2 + at % 2],
                        *c,
                    );
                }
            }
        },
    )
    .words;
    C::from_bits([d0, d1, d2, d3])
}

/// Loads `N` matrices of 8 by 8, each row of which one lane points to.
///
/// # Safety
/// In the first `8 * N` lanes, `row` must be readable for 16 bytes.
#[track_caller]
pub(crate) unsafe fn load<const N: usize>(
    row: *const u8,
    is_transposed: bool,
    fragments: &mut impl From<[u32; N]>,
) {
    let name = match (N, is_transposed) {
        (2, false) => "`load_matrix_x2`",
        (2, true) => "`load_matrix_x2_transposed`",
        (_, false) => "`load_matrix_x4`",
        (_, true) => "`load_matrix_x4_transposed`",
    };
    let mut offer = Offer::of(0);
    if require_whole_warp(name) < 8 * N {
        assert!(
            row.addr().is_multiple_of(16),
            "the row for {name} must be aligned to 16 bytes"
        );
        touch(row.addr(), 16, Access::Read);
        offer.words[..4].copy_from_slice(&unsafe { row.cast::<[u32; 4]>().read() });
    }
    let result = exchange(name, u32::MAX, offer, &|offers, _| {
        let rows = *offers;
        for (lane, offer) in offers.iter_mut().enumerate() {
            let (group, quarter) = (lane / 4, lane % 4);
            for (rows, word) in rows.chunks(8).zip(&mut offer.words[..N]) {
                let down = |row: usize| rows[row].words[group / 2] >> (group % 2 * 16) & 0xffff;
                *word = match is_transposed {
                    true => down(2 * quarter + 1) << 16 | down(2 * quarter),
                    false => rows[group].words[quarter],
                };
            }
        }
    });
    *fragments = array::from_fn(|matrix| result.words[matrix]).into();
}

/// Returns this thread's lane.
#[track_caller]
fn require_whole_warp(name: &str) -> usize {
    let (lanes, lane) = with(name, |launch| {
        (launch.lanes().count_ones(), launch.thread.position.lane_id)
    });
    assert!(
        lanes as usize == LANES,
        "{name} needs 32 lanes, and this warp has {lanes}"
    );
    lane as usize
}
