//! What `emulate` makes of inline PTX, and of the functions that are written with it.

use ptxlink_device::prelude::*;
use ptxlink_device::tensor::{Swizzled, TensorMap};
use ptxlink_device::{Error, ErrorKind};

fn assert_needs_gpu(result: Result<(), Error>, instruction: &str, line: u32) {
    let error = result.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::NeedsGpu, "{error}");
    assert!(
        error.to_string().contains(&format!("`{instruction}`")),
        "{error}"
    );
    assert_eq!(
        error.site().map(|site| (site.file.as_str(), site.line)),
        Some((file!(), line))
    );
}

#[test]
fn inline_ptx_names_its_line_and_instruction() {
    #[kernel]
    fn own() {
        unsafe { ptx!("{{ .reg .pred p;", "@p brkpt; }}") }
    }
    assert_needs_gpu(own::emulate(Grid::new(1, 1)), "brkpt", line!() - 2);
}

#[test]
fn a_function_names_the_line_that_calls_it() {
    #[kernel(for N in [8, 16])]
    fn mapped<const N: usize>(map: &TensorMap<Swizzled<f32, 8, N>>) {
        map.prefetch();
    }
    let result = mapped::emulate::<8>(Grid::new(1, 1), (&[0.0; 64], [8, 8]));
    assert_needs_gpu(result, "prefetch.tensormap", line!() - 3);

    let error = mapped::emulate::<16>(Grid::new(1, 1), (&[0.0; 63], [8, 8])).unwrap_err();
    assert!(
        error
            .to_string()
            .contains("`map` has the extents [8, 8], which need 64 elements"),
        "{error}"
    );
}

#[test]
fn arguments_and_dynamic_shared_memory_have_any_alignment() {
    #[derive(Clone, Copy, Plain)]
    #[repr(C, align(8192))]
    struct Wide(u32);

    #[kernel]
    fn aligned(wide: Wide, out: Out<usize, PerBlock>) {
        let (first, second) = dynamic_shared::<(u8, Wide)>()[0].parts();
        first.store(1);
        *out.element().unwrap().1 =
            second.as_ptr().addr() % 8192 + (wide.0 + u32::from(first.load())) as usize;
    }
    let mut out = [0];
    aligned::emulate(Grid::new(1, 1).shared_memory(3 * 8192), Wide(41), &mut out).unwrap();
    assert_eq!(out, [42]);
}
