package wrappers_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/wrappers"
)

var update = flag.Bool("update", false, "rewrite testdata/abi.txt")

func ExampleLookup() {
	f, _ := wrappers.Lookup("cg_cluster_sync")
	fmt.Println(f.Group, f.MinSM)
	// Output: cluster 90
}

// TestABI shows any change to a symbol or a signature as a change to a short
// file. The tiles are alike, so it lists one, and one type of each generic method.
func TestABI(t *testing.T) {
	var got strings.Builder
	for line := range strings.Lines(string(wrappers.Header())) {
		prototype, ok := strings.CutPrefix(line, "PTXLINK_CG_DEVICE ")
		has := func(part string) bool { return strings.Contains(prototype, part) }
		if ok && (!has("cg_tile") || has("cg_tile32_")) && !slices.ContainsFunc([]string{"_i32(", "_i64(", "_u64(", "_f32(", "_f64("}, has) {
			got.WriteString(prototype)
		}
	}
	fmt.Fprintf(&got, "%d symbols in all\n", len(wrappers.Functions()))
	if *update {
		testenv.Check(t, os.WriteFile("testdata/abi.txt", []byte(got.String()), 0o666))
	}
	if got.String() != string(testenv.ReadFile(t, "testdata/abi.txt")) {
		t.Error("the symbols changed: run this test with -update, and check that the diff only adds")
	}
}

func TestLookup(t *testing.T) {
	var bare []string
	seen := map[string]bool{}
	for _, f := range wrappers.Functions() {
		if found, ok := wrappers.Lookup(f.Name); !ok || found.Name != f.Name || seen[f.Name] {
			t.Errorf("%s is listed twice, or Lookup misses it", f.Name)
		}
		seen[f.Name] = true
		if !strings.HasPrefix(f.Name, "cg_") {
			bare = append(bare, f.Name)
		}
	}
	if want := []string{"this_grid", "sync", "is_valid"}; !slices.Equal(bare, want) {
		t.Errorf("bare names: %q, want %q", bare, want)
	}
	for _, name := range []string{"", "cg_", "cg_tile64_sync", "cg_tile32_reduce_xor_f32", "malloc"} {
		if _, ok := wrappers.Lookup(name); ok {
			t.Errorf("Lookup finds %q", name)
		}
	}
}

func TestHeaderIsCleanC(t *testing.T) {
	path := filepath.Join(t.TempDir(), "cg.h")
	testenv.Check(t, os.WriteFile(path, wrappers.Header(), 0o666))
	for _, language := range []string{"c", "c++"} {
		testenv.Run(t, testenv.Program(t, "cc"), "-x", language, "-fsyntax-only", "-Wall", "-Wextra", "-Werror", "-include", "unistd.h", "-include", path, path)
	}
}

func TestRustHasNoWarnings(t *testing.T) {
	for _, edition := range []string{"2018", "2024"} {
		testenv.CompileRust(t, testenv.Crate{Type: "rlib", Edition: edition, Files: map[string]string{"cg.rs": string(wrappers.Rust())}, Source: `
#![no_std]
#![deny(warnings)]
mod cg { include!("cg.rs"); }
use cg::*;
fn mean<G: Collective<f32>>(group: G, x: f32) -> f32 { group.reduce_add(x) / group.num_threads() as f32 }
pub fn f(x: f32) -> f32 {
    let grid = this_grid();
    grid.sync();
    mean(this_thread_block().tiled_partition::<8>(), x) + mean(coalesced_threads(), x)
}`})
	}
}
