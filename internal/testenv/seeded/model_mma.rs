
// Tensor cores, with the fragments of PTX's manual. Lane 4 * g + t holds parts of the rows g and g + 8 of a
// and of the sum, and of the column g of b.

/// Returns each lane's fragment.
fn fragments<const N: usize>(own: [u32; N]) -> [[u64; 32]; N] {
    own.map(|word| in_warp(!0, word as u64))
}

/// Returns this lane's four elements of a × b. `element` unpacks one of the `count` in a word.
fn product(a: [u32; 4], b: [u32; 2], count: u32, element: fn(u32) -> f32) -> [f32; 4] {
    let (a, b, g, t) = (fragments(a), fragments(b), lane() as usize / 4, lane() as usize % 4);
    core::array::from_fn(|i| {
        let mut sum = 0.0;
        for half in 0..2 {
            for quarter in 0..4 {
                let (left, right) = (a[2 * half + i / 2][4 * g + quarter], b[half][4 * (2 * t + i % 2) + quarter]);
                for shift in (0..count).map(|k| k * 32 / count) {
                    sum += element(left as u32 >> shift) * element(right as u32 >> shift);
                }
            }
        }
        sum
    })
}

macro_rules! products {
    ($($name:literal $sum:ty, $count:literal, $element:expr;)*) => {$(model! {
        ["mma_", $name](a: &[u32; 4], b: &[u32; 2], c: &mut [$sum; 4]) {
            for (sum, term) in c.iter_mut().zip(product(*a, *b, $count, $element)) { *sum += term as $sum }
        }
    })*};
}

products! {
    "m16n8k16_f16" f32, 2, |bits| (HALF.widen)(bits as u16);
    "m16n8k16_bf16" f32, 2, |bits| (BRAIN.widen)(bits as u16);
    "m16n8k8_tf32" f32, 1, f32::from_bits;
    "m16n8k32_i8" i32, 4, |bits| bits as i8 as f32;
}

fn load_matrices<const N: usize>(row: *const u16, transposed: bool) -> [u32; N] {
    let (rows, g, t) = (in_warp(!0, row as u64), lane() as usize / 4, lane() as usize % 4);
    let words = core::array::from_fn(|matrix| {
        let at = |row: usize, column: usize| unsafe { *(rows[8 * matrix + row] as *const u16).add(column) as u32 };
        let element = |i| if transposed { at(2 * t + i, g) } else { at(g, 2 * t + i) };
        element(0) | element(1) << 16
    });
    in_warp(!0, 0); // no lane may write a row before all have read it
    words
}

model! {
    ["load_matrix_x2"](row: *const u16, out: &mut [u32; 2]) { *out = load_matrices(row, false) }
    ["load_matrix_x4"](row: *const u16, out: &mut [u32; 4]) { *out = load_matrices(row, false) }
    ["load_matrix_x2_transposed"](row: *const u16, out: &mut [u32; 2]) { *out = load_matrices(row, true) }
    ["load_matrix_x4_transposed"](row: *const u16, out: &mut [u32; 4]) { *out = load_matrices(row, true) }
}
