//go:build unix

package buildcrate_test

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/ptxlink/ptxlink/internal/testenv"
)

// TestKernelsOfOtherCrates links a program that launches them, first from a kernel crate's image and then from its own.
func TestKernelsOfOtherCrates(t *testing.T) {
	t.Parallel()
	p := unpack(t, "folder", "$ROOT", testenv.Root(t))
	compiled := p.logRustc(t)
	image := func(t *testing.T) string {
		t.Helper()
		p.build(t)
		return testenv.Run(t, p.path("target/debug/host"))
	}
	edit := func(t *testing.T, file, crate string) {
		t.Helper()
		compiled()
		p.edit(t, file, "#[kernel]", "\n#[kernel]")
		p.build(t)
		if got := compiled(); !slices.Equal(got, []string{crate}) {
			t.Errorf("an edit of %s compiled %q for the GPU", crate, got)
		}
		lacks(t, p.build(t, "-v"), "Dirty")
	}
	differ := func(t *testing.T, file, old, replacement, want string) {
		t.Helper()
		t.Run("layouts that differ", func(t *testing.T) {
			p.change(t, file, old, replacement)
			contains(t, p.refuses(t, "build"), want+" is laid out differently")
		})
	}

	contains(t, image(t), "step_param_0[8]", ".entry fill", "100001")
	t.Run("a kernel that is only launched is not compiled for the CPU", func(t *testing.T) {
		libraries, _ := filepath.Glob(p.path("target/debug/deps/libkernels-*.rlib"))
		symbols := testenv.Run(t, testenv.LLVM(t, "llvm-nm"), append(libraries, "--demangle", "--defined-only")...)
		contains(t, symbols, "__KERNEL")
		lacks(t, symbols, " kernels::step")
	})
	edit(t, "kernels/src/lib.rs", "kernels")
	t.Run("a dependency's kernel is edited", func(t *testing.T) {
		p.edit(t, "ops/src/lib.rs", "100_001", "100_002")
		contains(t, image(t), "100002")
	})
	t.Run("the host's features", func(t *testing.T) {
		p.change(t, "Cargo.toml", "more = []", `more = ["kernels/wide"]`)
		contains(t, image(t), "step_param_0[16]")
		p.edit(t, "Cargo.toml", `"kernels/wide"`, "")
		contains(t, image(t), "step_param_0[8]")
		p.change(t, "Cargo.toml", `path = "kernels"`, `path = "kernels", features = ["wide"]`)
		contains(t, image(t), "step_param_0[16]")

		p.change(t, "build.rs", ".build()", ".default_features(true).build()")
		contains(t, p.refuses(t, "build"), "`step` is laid out differently")
	})
	differ(t, "kernels/src/lib.rs", "pub dt: Real,", `#[cfg(target_arch = "nvptx64")] pad: u32, pub dt: Real,`, "the kernel `step`")
	t.Run("a dependency goes", func(t *testing.T) {
		p.change(t, "kernels/Cargo.toml", "ops =", "# ops =")
		p.change(t, "src/main.rs", "ops::fill::launch", "kernels::step::launch(&stream, Grid::covering(1), todo!(), &mut x)?; //")
		lacks(t, image(t), "fill")
	})

	p.edit(t, "build.rs", `"kernels"`, `"."`)
	contains(t, image(t), ".entry own", ".entry step", ".entry fill")
	edit(t, "src/lib.rs", "host")
	differ(t, "ops/src/lib.rs", "#[kernel]\npub fn fill(x: Out<u32>)", "#[cfg(unix)] type T = u32; #[cfg(not(unix))] type T = u64; #[kernel]\npub fn fill(x: Out<T>)", "the kernel `fill`")
}
