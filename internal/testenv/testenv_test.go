package testenv_test

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/ptxlink/ptxlink/internal/testenv"
)

func TestCompileRustRecordsTheLinkerCommand(t *testing.T) {
	dep := testenv.CompileRust(t, testenv.Crate{
		Name: "seven", Type: "rlib",
		Source: "#![no_std]\n#[inline(never)] pub fn get() -> u32 { 7 }",
	})
	b := testenv.CompileRust(t, testenv.Crate{Deps: []*testenv.Build{dep}, Source: `#![no_std]
#![feature(abi_ptx)]
#[panic_handler] fn panic(_: &core::panic::PanicInfo) -> ! { loop {} }
#[unsafe(no_mangle)] pub extern "ptx-kernel" fn store(out: &mut u32) { *out = seven::get() }
`})
	if !slices.Contains(b.Args, "store") || slices.Contains(b.Args, "-o") {
		t.Errorf("want the kernel and no output in %q", b.Args)
	}
	if !slices.Contains(b.Rlibs, dep.Path) || !slices.Contains(b.Rlibs, testenv.Rust(t).Rlib("core")) {
		t.Errorf("want the dependency and core in %q", b.Rlibs)
	}
	if len(b.Objects) == 0 || !bytes.HasPrefix(testenv.ReadFile(t, b.Objects[0]), []byte("BC\xc0\xde")) {
		t.Errorf("want bitcode in %q", b.Objects)
	}
}

func TestStoredReplaysWhatItRecorded(t *testing.T) {
	store := t.TempDir()
	t.Setenv("PTXLINK_TEST_RECORD", store)
	testenv.Stored(t, "a", func(dir string) {
		testenv.Check(t, os.WriteFile(filepath.Join(dir, "file"), []byte("kept"), 0o644))
	})
	t.Setenv("PTXLINK_TEST_REPLAY", store)
	dir := testenv.Stored(t, "a", func(string) { t.Error("built again") })
	if got := string(testenv.ReadFile(t, dir, "file")); got != "kept" {
		t.Errorf("replayed %q", got)
	}
}
