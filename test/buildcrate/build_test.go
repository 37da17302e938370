//go:build unix

package buildcrate_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/internal/tools/cuda"
)

func workspace(t *testing.T) *project {
	t.Helper()
	p := unpack(t, "workspace", "$ROOT", testenv.Root(t))
	p.env = append(p.env, "KERNEL_NUMBER=500001", hostFlags)
	return p
}

// withoutPtxas returns a toolkit that cannot make machine code. Since the first toolkit
// found is the only one used, it hides whatever the machine has.
func withoutPtxas(t *testing.T) string {
	t.Helper()
	toolkit, err := cuda.Find(testenv.CUDA(t))
	testenv.Check(t, err)
	libdevice, err := toolkit.Libdevice()
	testenv.Check(t, err)
	root := t.TempDir()
	testenv.Check(t, os.Mkdir(filepath.Join(root, "nvvm"), 0o755))
	testenv.Check(t, os.Symlink(filepath.Dir(libdevice), filepath.Join(root, "nvvm", "libdevice")))
	return root
}

// withoutTarget returns a rustc that names an empty folder when asked only for its sysroot.
func withoutTarget(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	script := fmt.Sprintf("#!/bin/sh\n[ \"$*\" = '--print sysroot' ] && exec echo '%s'\nexec '%s' \"$@\"\n", dir, testenv.Rust(t).Rustc)
	testenv.Check(t, os.WriteFile(filepath.Join(dir, "rustc"), []byte(script), 0o755))
	return filepath.Join(dir, "rustc")
}

func TestSettings(t *testing.T) {
	testenv.CUDA(t)
	p := workspace(t)
	said := p.build(t)
	// rustc takes the word "warning" out of a linker's messages.
	contains(t, said, "ptxlink: dotted.name is called", "REGISTERS", "unused variable: `unused`")

	contains(t, inspect(t, testenv.Run(t, p.path("target/debug/host"))), "fatbin", "sm_75 cubin", "sm_75 ptx", "kernel fill(")
	contains(t, inspect(t, testenv.Run(t, p.path("target/debug/second"))), "sm_80 cubin", "sm_90 cubin", "sm_90 ptx")
	plain := testenv.Run(t, p.path("target/debug/second"), "plain")
	contains(t, plain, ".version 8.0", ".target sm_80, debug", "700001")
	lacks(t, plain, "600001")

	t.Run("warnings outlast the link", func(t *testing.T) {
		p.edit(t, "second/build.rs", "fn main", "\nfn main")
		contains(t, p.build(t), "Compiling second", "dotted.name", "REGISTERS")
	})
	t.Run("PTXLINK_ARCH", func(t *testing.T) {
		p.env = append(p.env, "PTXLINK_ARCH=sm_86")
		p.build(t, "-p", "host")
		contains(t, inspect(t, testenv.Run(t, p.path("target/debug/host"))), "sm_86 cubin")
	})
}

func TestRebuilds(t *testing.T) {
	p := workspace(t)
	linker, helper := p.path("the linker"), p.path("a helper.ptx")
	testenv.Check(t, os.WriteFile(linker, testenv.ReadFile(t, testenv.Ptxlink(t)), 0o755))
	testenv.Check(t, os.WriteFile(helper, []byte(".version 7.1\n.target sm_70\n.address_size 64\n"+
		".visible .entry helper() { .reg .u32 r; mov.u32 r, 800001; ret; }\n"), 0o644))
	p.edit(t, "host/build.rs", `build("../gpu code")`, `Builder::new("../gpu code").link_arg("../a helper.ptx").build()`)
	p.env = append(p.env, "PTXLINK="+linker, "CUDA_HOME="+withoutPtxas(t))

	// check builds, looks for the numbers, and then builds again, which must do nothing.
	check := func(t *testing.T, numbers ...string) {
		p.build(t, "-p", "host")
		image := testenv.Run(t, p.path("target/debug/host"))
		contains(t, image, numbers...)
		if strings.IndexByte(image, 0) != len(image)-1 {
			t.Error("the image is not PTX that ends in a NUL")
		}
		lacks(t, p.build(t, "-p", "host", "-v"), "Dirty")
	}
	check(t, ".target sm_75", "100001", "200001", "300001", "400001", "500001", "600001", "800001")

	for _, c := range []struct{ file, old, replacement, number string }{
		{"gpu code/src/lib.rs", "100_001", "100_002", "100002"},
		{"numbers/src/lib.rs", "200_001", "200_002", "200002"},
		{"numbers/Cargo.toml", "default = []", `default = ["other"]`, "300002"},
		{"gpu code/number.txt", "400_001", "400_002", "400002"},
		{"a helper.ptx", "800001", "800002", "800002"},
	} {
		t.Run(c.file, func(t *testing.T) {
			p.edit(t, c.file, c.old, c.replacement)
			check(t, c.number)
		})
	}
	t.Run("variable", func(t *testing.T) {
		p.env = append(p.env, "KERNEL_NUMBER=500002")
		check(t, "500002")
	})
	t.Run("linker", func(t *testing.T) {
		script := "#!/bin/sh\nexec '" + testenv.Ptxlink(t) + "' \"$@\" --target-feature=+ptx82\n"
		testenv.Check(t, os.WriteFile(linker, []byte(script), 0o755))
		check(t, ".version 8.2")
	})
	t.Run("host alone", func(t *testing.T) {
		p.edit(t, "host/src/main.rs", "fn main", "\nfn main")
		said := p.build(t, "-p", "host", "-v")
		contains(t, said, "Compiling host")
		lacks(t, said, "build-script-build")
	})
}

func TestMistakes(t *testing.T) {
	p := workspace(t)
	const call = `ptxlink_build::build("../gpu code");`
	rust := testenv.Rust(t)
	nothingInstalled := []string{"PTXLINK=", "PATH=" + filepath.Dir(rust.Rustc) + ":/usr/bin:/bin", "HOME=" + t.TempDir(), "GOBIN=", "GOPATH="}
	old := filepath.Join(t.TempDir(), "ptxlink")
	testenv.Check(t, os.WriteFile(old, []byte("#!/bin/sh\necho \"ptxlink: error: unknown flag: $1\" >&2\nexit 2\n"), 0o755))
	for _, c := range []struct {
		name                   string
		file, old, replacement string
		env, want              []string
	}{
		{name: "no linker and no library", env: append(nothingInstalled, "PTXLINK_SYSROOT="+t.TempDir()),
			want: []string{"ptxlink is not installed", "go install github.com/ptxlink/ptxlink/cmd/ptxlink@latest", "libcore-*.rlib"}},
		{name: "no target", env: []string{"PTXLINK_SYSROOT=", "RUSTC=" + withoutTarget(t)}, want: []string{"rustup target add nvptx64-nvidia-cuda"}},
		{name: "wrong linker", env: []string{"PTXLINK=" + p.path("absent")}, want: []string{"absent, which is no file"}},
		{name: "old linker", env: []string{"PTXLINK=" + old}, want: []string{"is older than the crate ptxlink-build", "go install"}},
		{name: "wrong architecture", env: []string{"PTXLINK_ARCH=hopper"}, want: []string{"ptxlink: error:", "hopper"}},
		{name: "wrong folder", file: "host/build.rs", old: "gpu code", replacement: "gpu", want: []string{"../gpu has no Cargo.toml"}},
		{name: "own folder", file: "host/build.rs", old: "../gpu code", replacement: ".", want: []string{"describes no library"}},
		{name: "no library", file: "host/build.rs", old: "gpu code", replacement: "second", want: []string{"describes no library"}},
		{name: "one name twice", file: "host/build.rs", old: call, replacement: call + call, want: []string{"two builds would write gpu_code.rs"}},
		{name: "bad manifest", file: "gpu code/Cargo.toml", old: `"2024"`, replacement: `"1066"`, want: []string{"cannot build the kernels", "edition"}},
		{name: "compile error", file: "gpu code/src/lib.rs", old: "100_001", replacement: "nothing", want: []string{"cannot find value `nothing`", "src/lib.rs:15"}},
		{name: "link error", file: "gpu code/src/lib.rs", old: "put(100_001)", replacement: `unsafe extern "C" { safe fn absent(); } absent()`,
			want: []string{"ptxlink: error: undefined symbol: absent"}},
		{name: "newer device crate", file: "gpu code/src/lib.rs", old: "put(100_001)", replacement: `unsafe extern "C" { safe fn __ptxlink_teleport(); } __ptxlink_teleport()`,
			want: []string{"ptxlink: error: this ptxlink is older than the crate ptxlink-device"}},
		{name: "failing script", file: "gpu code/build.rs", old: "number.txt", replacement: "absent.txt", want: []string{"failed to run custom build command for `gpu-code", "NotFound"}},
		{name: "old architecture", file: "gpu code/src/lib.rs", old: "put(100_001)", replacement: `unsafe extern "C" { safe fn __ptxlink_copy_async_commit(); } __ptxlink_copy_async_commit()`,
			want: []string{"needs sm_80", "`Builder::arch`"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			if c.file != "" {
				before := testenv.ReadFile(t, p.path(c.file))
				defer func() { testenv.Check(t, os.WriteFile(p.path(c.file), before, 0o644)) }()
				p.edit(t, c.file, c.old, c.replacement)
			}
			mistaken := &project{p.dir, slices.Concat(p.env, c.env)}
			said, err := mistaken.tryBuild(t, "-p", "host")
			if err == nil {
				t.Fatalf("the build succeeded:\n%s", said)
			}
			contains(t, said, c.want...)
			if !strings.Contains(strings.Join(c.want, ""), "ptxlink: error") && c.name != "old architecture" {
				lacks(t, said, "ptxlink: error")
			}
		})
	}
	p.build(t, "-p", "host")
}
