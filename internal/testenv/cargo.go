package testenv

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/testenv/toolchain"
)

// StableCargo returns a cargo command to run in dir, as a user of stable Rust would.
// ptxlink-build finds this tree's ptxlink in it, and the GPU's standard library.
func StableCargo(tb testing.TB, dir string, args ...string) *exec.Cmd {
	tb.Helper()
	rust := Rust(tb)
	cmd := Command(tb, rust.Cargo, args...)
	cmd.Dir = dir
	cmd.Env = slices.DeleteFunc(cmd.Env, func(entry string) bool {
		return strings.HasPrefix(entry, "RUSTC_BOOTSTRAP=") || strings.HasPrefix(entry, "SYSROOT=") // which clippy takes for the host's
	})
	cmd.Env = append(cmd.Env, "PTXLINK="+Ptxlink(tb), "PTXLINK_SYSROOT="+rust.Sysroot)
	return cmd
}

// CargoTarget returns a target folder that tests share from run to run, so that each need not compile
// cudarc and the other dependencies. Cargo keeps a program there by its name, so no two tests may use one.
func CargoTarget() string { return toolchain.Cache("cargo-target") }
