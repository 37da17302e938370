use half::{bf16, f16};
use ptxlink_device::prelude::*;

#[test]
fn the_float_trait_works_outside_a_kernel() {
    assert_eq!(Float::exp(1.0_f32), 1.0_f32.exp());
    assert_eq!(Float::atan2(1.0_f64, 2.0), 1.0_f64.atan2(2.0));
    assert_eq!(Float::mul_add(2.0_f32, 3.0, 4.0), 10.0);
    assert_eq!(
        (
            Float::round(2.5_f32),
            Float::round_ties_even(2.5_f32),
            Float::fract(-1.25_f64)
        ),
        (3.0, 2.0, -0.25)
    );
}

#[test]
fn fast_maths_has_the_hardware_s_edges() {
    assert!((fast::exp(1.0) - std::f32::consts::E).abs() < 1e-6);
    assert_eq!(
        (fast::rsqrt(4.0), fast::div(1.0, 4.0), fast::div(3e38, 1e38)),
        (0.5, 0.25, 0.0)
    );
    assert_eq!(
        [-1.0, 0.5, 2.0, f32::NAN].map(fast::saturate),
        [0.0, 0.5, 1.0, 0.0]
    );
}

#[test]
fn halves_convert_to_and_from_the_half_crate_s() {
    for bits in 0..=u16::MAX {
        let (ours, brain) = (
            F16::from(f16::from_bits(bits)),
            Bf16::from(bf16::from_bits(bits)),
        );
        assert_eq!(
            (f16::from(ours).to_bits(), bf16::from(brain).to_bits()),
            (bits, bits)
        );
        let back = |x: f32| if x.is_nan() { 0x7fff } else { bits };
        assert_eq!(F16::from_f32(ours.to_f32()).to_bits(), back(ours.to_f32()));
        assert_eq!(
            Bf16::from_f32(brain.to_f32()).to_bits(),
            back(brain.to_f32())
        );
    }
}

#[test]
fn halves_have_arithmetic() {
    let (x, y) = (F16x2::from_f32(3.0, -0.0), F16x2::from_f32(-2.0, 0.0));
    assert_eq!((x * y - y).abs(), F16x2::from_f32(4.0, 0.0));
    assert_eq!(
        (x.min(y).to_bits(), y.min(x).to_bits()),
        (0x8000_c000, 0x8000_c000)
    );
    assert_eq!(
        (x.max(y).to_bits(), y.max(x).to_bits()),
        (0x0000_4200, 0x0000_4200)
    );
    let nan = Bf16::ZERO / Bf16::ZERO;
    assert_eq!(
        (nan.to_bits(), nan.min(Bf16::ONE), (-Bf16::ONE).max(nan)),
        (0x7fff, Bf16::ONE, -Bf16::ONE)
    );
    assert_eq!(format!("{}", F16::from_f32(2048.0) + F16::ONE), "2048");
}

#[test]
fn a_fused_product_of_halves_rounds_once() {
    // 17 × 17 lies halfway between two values, so the least of addends decides.
    let [x, tiny] = [17.0, 1e-30].map(Bf16::from_f32);
    assert_eq!(
        [tiny, Bf16::ZERO, -tiny].map(|z| x.mul_add(x, z).to_f32()),
        [290.0, 288.0, 288.0]
    );
    let [x, y, tiny] = [3.0, 683.0, 1e-7].map(F16::from_f32);
    assert_eq!(
        [tiny, F16::ZERO].map(|z| x.mul_add(y, z).to_f32()),
        [2050.0, 2048.0]
    );
}

#[test]
fn a_kernel_may_use_the_heap() {
    use std::alloc::{GlobalAlloc, Layout};
    #[kernel]
    fn allocates() {
        let (heap, layout) = (
            ptxlink_device::Heap,
            Layout::from_size_align(100, 256).unwrap(),
        );
        let (block, list) = (unsafe { heap.alloc(layout) }, vec![global_index(); 50]);
        sync_threads();
        assert_eq!(
            (block.addr() % 256, list.iter().sum()),
            (0, 50 * global_index())
        );
        unsafe { heap.dealloc(block, layout) };
    }
    allocates::emulate(Grid::new(2, 8)).unwrap();
}
