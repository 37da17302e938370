//go:build unix

package buildcrate_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/testenv"
)

// setUp writes ptxlink.cmake for a linker, which may be a script, and returns CMake's flag for it.
func (p *project) setUp(t *testing.T, linker string) string {
	t.Helper()
	p.run(t, testenv.Ptxlink(t), "setup", "shim")
	p.edit(t, "shim/ptxlink.cmake", testenv.Ptxlink(t), linker)
	return "-DCMAKE_PROJECT_INCLUDE=" + p.path("shim/ptxlink.cmake")
}

func TestCMakeLinksCratesTogether(t *testing.T) {
	t.Parallel()
	p, cmake := unpack(t, "together"), testenv.Builder(t, "cmake")
	// The linker's path is awkward for CMake's lists and rules.
	linker := filepath.Join(t.TempDir(), "a;b [c <OBJECT>", "ptxlink")
	testenv.Check(t, os.Mkdir(filepath.Dir(linker), 0o755))
	testenv.Check(t, os.WriteFile(linker, testenv.ReadFile(t, testenv.Ptxlink(t)), 0o755))
	p.run(t, linker, "setup", "shim")
	p.run(t, cmake, "-B", "build", "-DCMAKE_CUDA_ARCHITECTURES=90", "-DCMAKE_PROJECT_INCLUDE="+p.path("shim/ptxlink.cmake"))

	contains(t, p.run(t, cmake, "--build", "build"), "dotted.name")
	if symbols := testenv.Run(t, testenv.CUDATool(t, "cuobjdump"), "-symbols", p.path("build/app")); strings.Count(symbols, "common4NEXT") != 1 {
		t.Errorf("the static does not exist once:\n%s", symbols)
	}
	again := p.run(t, cmake, "--build", "build")
	contains(t, again, "dotted.name")
	lacks(t, again, "Linking")

	fails := func(want ...string) {
		t.Helper()
		said, err := p.command(t, cmake, "--build", "build").CombinedOutput()
		if err == nil {
			t.Errorf("the build succeeded:\n%s", said)
		}
		contains(t, string(said), want...)
	}
	const handler = "\n#[panic_handler]\nfn panic(_: &core::panic::PanicInfo) -> ! { loop {} }\n"
	p.edit(t, "b/Cargo.toml", `"../common"`, `"../common", features = ["other"]`)
	fails("each compile common in a way of their own", "help: make one crate")

	p.edit(t, "b/Cargo.toml", `, features = ["other"]`, "")
	p.edit(t, "common/src/lib.rs", "#[panic_handler]", "#[allow(unused)]")
	p.edit(t, "a/src/lib.rs", "\n\n", handler)
	p.edit(t, "b/src/lib.rs", "\n\n", handler)
	fails("help: keep one #[panic_handler]")

	p.edit(t, "b/Cargo.toml", `name = "b"`, `name = "a"`)
	fails("are both a v0.0.0", "help: rename")

	// Crates that share nothing are linked apart, and so may each have a handler, and have one name.
	p.edit(t, "b/Cargo.toml", "common =", "# common =")
	p.edit(t, "b/src/lib.rs", "common::ticket()", "1")
	contains(t, p.run(t, cmake, "--build", "build"), "dotted.name", "Linking")
}

// With a Rust that needs no flags of ours, cargo must still be told that there are none.
func TestCMakeKeepsOutHostFlags(t *testing.T) {
	t.Parallel()
	p := &project{dir: t.TempDir()}
	for name, script := range map[string]string{"rustc": "echo 'LLVM version: 23.1.0'", "cargo": "env >seen; exit 1"} {
		testenv.Check(t, os.WriteFile(p.path(name), []byte("#!/bin/sh\n"+script+"\n"), 0o755))
	}
	p.run(t, testenv.Ptxlink(t), "setup", "shim")
	cmd := p.command(t, testenv.Builder(t, "cmake"), "-Dstep=crate", "-Dname=k", "-Dwork=work", "-Doutput=k.h", "-Dcargo="+p.path("cargo"), "-P", "shim/ptxlink.cmake")
	if said, err := cmd.CombinedOutput(); err == nil {
		t.Errorf("cargo's failure was passed over:\n%s", said)
	}
	contains(t, string(testenv.ReadFile(t, p.path("seen"))), "CARGO_ENCODED_RUSTFLAGS=\n")
}
