package launch

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/internal/testenv/toolchain"
)

const kernels = `
use ptxlink_device::cudarc::driver::{CudaSlice, CudaStream};
use ptxlink_device::prelude::*;
#[kernel] fn scale(a: f32, x: &[f32], y: Out<f32>) {}
#[kernel] fn halves(x: &[F16]) {}
#[kernel] fn count(total: &Atomic<u32>) {}
#[kernel] fn poke(x: *mut f32) {}
#[kernel(for T in [f32, F16], N in [64, 128])] fn tile<T: Plain, const N: usize>(x: &[T]) {}
`

// Each is the body of a function that has a stream s, a grid g, and buffers x and y of f32 and n of u32.
// The mistakes that only a launch can see are in the device crate's tests/grids.rs.
var mistakes = []struct{ name, code, want string }{
	{"none", `scale::launch(s, g, 0.5, &x, &mut y); scale::launch(s, g, 1e-5, &x.slice(1..), &mut y.slice_mut(..2)); tile::launch::<_, 64>(s, g, &x);`, ""},
	{"missing_argument", `scale::launch(s, g, 0.5, &x);`, "takes 5 arguments but 4"},
	{"extra_argument", `halves::launch(s, g, &x, 1);`, "takes 3 arguments but 4"},
	{"f64_for_f32", `scale::launch(s, g, 1e-5f64, &x, &mut y);`, "expected `f32`, found `f64`"},
	{"f32_buffer_for_f16", `halves::launch(s, g, &x);`, "DevicePtr<(ptxlink_device::)?F16>` is not satisfied"},
	{"swapped", `scale::launch(s, g, 0.5, &mut y, &x);`, "types differ in mutability"},
	{"pointer_and_length", `scale::launch(s, g, 0.5, 0x1000u64, x.len(), &mut y);`, "takes 5 arguments but 6"},
	{"input_and_output", `scale::launch(s, g, 0.5, &y, &mut y);`, "cannot borrow `y` as mutable"},
	{"overlapping_views", `scale::launch(s, g, 0.5, &y.slice(..2), &mut y.slice_mut(1..));`, "cannot borrow `y` as mutable"},
	{"host_slice", `scale::launch(s, g, 0.5, &vec![1.0f32], &mut y);`, "DevicePtr<f32>` is not satisfied"},
	{"shared_atomics", `count::launch(s, g, &n);`, "types differ in mutability"},
	{"renamed", `rescale::launch(s, g, 0.5, &x, &mut y);`, "unresolved module or unlinked crate `rescale`"},
	{"unlisted_instance", `tile::launch::<f32, 32>(s, g, &x);`, "the kernel has no instance for `.*Listed<f32, 32>`"},
	{"raw_pointer", `poke::launch(s, g, &mut y);`, "unsafe function `.*launch` is unsafe"},

	{"mut_parameter", `#[kernel] unsafe fn k(x: &mut [f32]) {}`, "cannot take a `&mut`"},
	{"mut_by_alias", `type M<'a> = &'a mut f32; #[kernel] fn k(x: M) {}`, "is not plain data"},
	{"vec_parameter", `#[kernel] fn k(x: Vec<f32>) {}`, "`Vec<f32>` is not plain data"},
	{"string_parameter", `#[kernel] fn k(x: &str) {}`, "cannot take a string"},
	{"nested_reference", `#[kernel] fn k(x: &[&f32]) {}`, "reference inside a parameter"},
	{"static_reference", `#[kernel] fn k(x: &'static [f32]) {}`, "leave out `'static`"},
	{"static_by_bound", `trait Lasting: 'static {} #[kernel] fn k<'a>(x: &'a [f32]) where &'a (): Lasting {}`, "must outlive `'static`"},
	{"cell", `#[kernel] fn k(x: &core::cell::Cell<u32>) {}`, "`Cell<u32>` is not plain data"},
	{"block_atomic", `#[kernel] fn k(x: &[BlockAtomic<u32>]) {}`, "is not plain data"},
	{"pointer_in_struct", `#[derive(Clone, Copy, Plain)] #[repr(C)] struct S(*const f32);`, "`\\*const f32` is not plain data"},
	{"reference_in_struct", `#[derive(Clone, Copy, Plain)] #[repr(C)] struct S<'a>(&'a f32);`, "cannot borrow"},
	{"rust_layout", `#[derive(Clone, Copy, Plain)] struct S(u8, u32);`, "`S` needs #\\[repr\\(C\\)\\]"},
	{"rust_layout_in_unsafe", `struct S(u8, u32); #[kernel] unsafe fn k(s: S) {}`, "`S`, which is not FFI-safe"},
	{"impl_trait", `#[kernel] fn k(f: impl Fn()) {}`, "makes a kernel generic"},
	{"unlisted_generic", `#[kernel] fn k<T: Plain>(x: T) {}`, "must list its instances"},
	{"out_twice", `#[kernel] fn k(y: Out<f32>) { y.grid_stride().zip(y.grid_stride()); }`, "use of moved value: `y`"},
	{"out_two_ways", `#[kernel] fn k(y: Out<f32>) { y.row(); }`, "no method named `row`"},
	{"out_to_another_thread", `fn send(_: impl Send) {} #[kernel] fn k(y: Out<f32>) { send(y) }`, "cannot be sent between threads"},
	{"reference_in_shared", `shared! { static S: &'static u8; } S.load();`, "trait bounds were not satisfied"},
	{"shuffled_reference", `Warp::ALL.shuffle(&1u32, 0);`, "`&u32` is not plain data"},
}

// newPackage writes a package that depends on this tree's crates.
func newPackage(t *testing.T, name string, files map[string]string) string {
	t.Helper()
	dir, crates := t.TempDir(), filepath.Join(testenv.Root(t), "crates")
	files["Cargo.toml"] = fmt.Sprintf("[package]\nname = %q\nedition = \"2024\"\n[dependencies]\nptxlink-device.path = %q\n[build-dependencies]\nptxlink-build.path = %q\n",
		name, filepath.Join(crates, "ptxlink-device"), filepath.Join(crates, "ptxlink-build"))
	testenv.Check(t, toolchain.WriteFiles(dir, files))
	return dir
}

func TestMistakesDoNotCompile(t *testing.T) {
	files := map[string]string{"src/lib.rs": ""}
	for _, m := range mistakes {
		files["examples/"+m.name+".rs"] = "#![allow(unused)]" + kernels +
			"fn main() {}\nfn f(s: &CudaStream, g: Grid, x: CudaSlice<f32>, mut y: CudaSlice<f32>, n: CudaSlice<u32>) {\n" + m.code + "\n}\n"
	}
	dir := newPackage(t, "mistakes", files)
	output, _ := testenv.StableCargo(t, dir, "check", "--examples", "--keep-going", "--message-format=short", "--target-dir", testenv.CargoTarget()).CombinedOutput()
	for _, m := range mistakes {
		errors := strings.Join(regexp.MustCompile(`(?m)^examples/`+m.name+`\.rs:.*`).FindAllString(string(output), -1), "\n")
		if (errors == "") != (m.want == "") || !regexp.MustCompile(m.want).MatchString(errors) {
			t.Errorf("%s: want %q, got:\n%s", m.name, m.want, errors)
		}
	}
	if !strings.Contains(string(output), "Checking mistakes") {
		t.Errorf("cargo says:\n%s", output)
	}
}

// The two structs have the same size and alignment.
func TestLayoutsThatDifferFailTheBuild(t *testing.T) {
	dir := newPackage(t, "layouts", map[string]string{"build.rs": `fn main() { ptxlink_build::build("."); }`, "src/lib.rs": `
#![cfg_attr(target_arch = "nvptx64", no_std)]
use ptxlink_device::prelude::*;

#[derive(Clone, Copy, Plain)]
#[repr(C)]
pub struct Step {
    #[cfg(target_arch = "nvptx64")]
    pub flag: u8,
    pub mode: u8,
    pub count: u32,
}

constant! { pub static STEPS: [Step; 0] = []; }
#[kernel] pub fn by_value(_same: u32, _step: Step) {}
#[kernel(for T in [u32, Step])] pub fn in_slice<T: Plain>(_steps: &[T]) {}
`})
	output, err := testenv.StableCargo(t, dir, "build", "--message-format=short", "--target-dir", testenv.CargoTarget()).CombinedOutput()
	for _, want := range []string{"the constant `STEPS`", "`_step` of the kernel `by_value`", "`_steps` of the kernel `in_slice_Step`"} {
		if err == nil || !strings.Contains(string(output), want+" is laid out differently") {
			t.Errorf("no error for %s:\n%s", want, output)
		}
	}
	if count := strings.Count(string(output), "is laid out differently"); count != 3 {
		t.Errorf("%d layouts are said to differ:\n%s", count, output)
	}
}
