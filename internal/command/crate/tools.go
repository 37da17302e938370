package crate

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/ptxlink/ptxlink/internal/command/identity"
	"github.com/ptxlink/ptxlink/internal/tools/cache"
	"github.com/ptxlink/ptxlink/internal/tools/rustc"
)

// rustc returns the compiler that goes with cargo.
func (b *builder) rustc() string {
	beside, _ := exec.LookPath(filepath.Join(filepath.Dir(b.Cargo), "rustc")) // or else PATH has it
	return cmp.Or(os.Getenv("RUSTC"), beside, "rustc")
}

// findTools settles cargo's environment, and returns the identity of the tools that cargo does not watch.
func (b *builder) findTools(ctx context.Context) (string, error) {
	b.env = []string{"PATH=" + filepath.Dir(b.Cargo) + string(os.PathListSeparator) + os.Getenv("PATH")}
	folder := b.Crates[0].Folder // where rustup looks for the toolchain
	version, err := b.ask(ctx, folder, b.rustc(), "-vV")
	if err != nil {
		return "", err
	}
	sysroot, err := b.ask(ctx, folder, b.rustc(), "--print=sysroot")
	if err != nil {
		return "", err
	}
	if b.Sysroot != "" {
		b.rustflags = append(b.rustflags, "--sysroot="+b.Sysroot)
	}
	// These releases would copy a call at which a warp's threads meet onto both sides of a branch.
	if regexp.MustCompile(`LLVM version: 2[12]\.`).MatchString(version) {
		b.rustflags = append(b.rustflags, "-Cllvm-args=-simplifycfg-max-small-block-size=0")
	}
	b.env = append(b.env,
		"CARGO_ENCODED_RUSTFLAGS="+strings.Join(b.rustflags, "\x1f"), // this outranks the host's flags, even when it is empty
		"CARGO_TARGET_NVPTX64_NVIDIA_CUDA_LINKER="+b.Ptxlink,
		"CARGO_BUILD_DEP_INFO_BASEDIR="+b.targetDir())
	// As its wrapper, ptxlink keeps rustc from copying an instruction such as mma into branches. The linker
	// says when that is needed, but it cannot see into the CUDA functions that a crate in a device link calls.
	if b.isObject() {
		b.env = append(b.env, "RUSTC_WRAPPER="+b.Ptxlink, rustc.TypesVariable+"=1")
	}

	// A path among rustc's libraries leads the linker to rustc's LLVM, as the link's own will.
	var native []string
	if slices.Contains(b.Archs, "native") {
		native = []string{"native"}
	}
	printed, err := b.ask(ctx, folder, b.Ptxlink, slices.Concat(b.toolArgs(native), b.LinkArgs, []string{"--print-identity", sysroot + "/lib/rustlib/."})...)
	if err != nil {
		return "", err
	}
	var report identity.Report
	if err := json.Unmarshal([]byte(printed), &report); err != nil {
		return "", fmt.Errorf("cannot read what %s --print-identity printed: %w", b.Ptxlink, err)
	}
	return report.Identity + cache.Identity(b.Ptxlink), nil // which may be a script
}
