package toolchain

import (
	"context"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
)

// Target is Rust's name for NVIDIA GPUs.
const Target = "nvptx64-nvidia-cuda"

// Rust is a Rust toolchain that can compile for Target.
type Rust struct {
	Rustc, Cargo string
	Version      string // all of rustc -vV
	Home         string // rustc's own sysroot, whose lib folder holds libLLVM
	Tools        string // the folder of its llvm-link, opt and llc
	Sysroot      string // the sysroot that holds Target's standard library
}

var findRust = sync.OnceValues(func() (*Rust, error) {
	for _, name := range []string{Cache("rust", "bin", "rustc"), "rustc"} {
		if rust := describeRust(name); rust != nil {
			return rust, nil
		}
	}
	return nil, missing("Rust with the "+Target+" target", "rust")
})

// FindRust finds a Rust toolchain.
func FindRust() (*Rust, error) { return findRust() }

// describeRust returns nil unless rustc runs and can compile for Target.
func describeRust(rustc string) *Rust {
	home, err := Output(exec.CommandContext(context.Background(), rustc, "--print", "sysroot"))
	if err != nil {
		return nil
	}
	r := &Rust{Home: strings.TrimSpace(home)}
	r.Rustc, r.Cargo = filepath.Join(r.Home, "bin", "rustc"), filepath.Join(r.Home, "bin", "cargo")
	if r.Version, err = Output(exec.CommandContext(context.Background(), r.Rustc, "-vV")); err != nil {
		return nil
	}
	_, host, _ := strings.Cut(r.Version, "host: ")
	host, _, _ = strings.Cut(host, "\n")
	r.Tools = filepath.Join(r.Home, "lib", "rustlib", host, "bin")
	for _, r.Sysroot = range []string{r.Home, Cache("sysroot")} {
		if r.Rlib("alloc") != "" {
			return r
		}
	}
	return nil
}

// Rlib returns Target's rlib of "core", "alloc" or "compiler_builtins".
func (r *Rust) Rlib(crate string) string {
	return firstMatch(filepath.Join(r.Sysroot, "lib", "rustlib", Target, "lib", "lib"+crate+"-*.rlib"))
}

// LibLLVM returns the LLVM library that rustc uses, or "".
func (r *Rust) LibLLVM() string { return firstMatch(filepath.Join(r.Home, "lib", "libLLVM.so.*")) }

func firstMatch(pattern string) string {
	if matches, _ := filepath.Glob(pattern); len(matches) > 0 {
		return matches[0]
	}
	return ""
}

// Incumbent finds llvm-bitcode-linker, Rust's own linker for Target. It runs
// llvm-link, opt and llc from PATH, so give it a Build's Environ.
func Incumbent() (string, error) {
	r, err := FindRust()
	if err != nil {
		return "", err
	}
	if path := firstProgram(filepath.Join(r.Tools, "self-contained", "llvm-bitcode-linker")); path != "" {
		return path, nil
	}
	return "", missing("llvm-bitcode-linker", "rust")
}
