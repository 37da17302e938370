//! Kernels that `macro_rules!` writes. Each fragment must stay whole.

#![forbid(unsafe_code)]
#![deny(warnings)]

use ptxlink_device::prelude::*;

macro_rules! kernels {
    ($two:expr, $f:expr, $type:ty) => {
        #[derive(Clone, Copy, Plain)]
        #[repr(C)]
        struct Four([$type; $two * 2]);

        constant! {
            /// Has an attribute.
            static FOUR: [u8; $two * 2] = [0; $two * 2];
        }

        #[kernel]
        fn plain(x: [$type; $two * 2], y: Out<$type>) {
            for (i, y) in y.grid_stride() {
                *y = $f(x[i]) + $two * 2;
            }
        }

        #[kernel(for N in [$two * 2], block = $two * 2)]
        fn sharing<const N: usize>(x: Four, y: Out<$type, PerBlock>) {
            shared! { static TILE: [$type; $two * 2]; }
            let (f, four) = ($f, $two * 2);
            let own = $f(f(x.0[thread_idx().x as usize])) * four;
            TILE[thread_idx().x as usize].store(own);
            sync_threads();
            if let Some((_, y)) = y.element() {
                *y = TILE.iter().map(Shared::load).sum();
            }
        }
    };
}

kernels!(1 + 1, |x| x + 10, u32);

#[test]
fn fragments_keep_their_precedence() {
    let mut y = [0; 4];
    plain::emulate(Grid::covering(4), [1, 2, 3, 4], &mut y).unwrap();
    assert_eq!(y, [15, 16, 17, 18]);
    sharing::emulate::<4>(Grid::new(1, 4), Four([1, 2, 3, 4]), &mut y[..1]).unwrap();
    assert_eq!(y[0], 360);
    FOUR::emulate([1; 4]);
    assert_eq!(*FOUR, [1; 4]);
}
