// Package rustc runs Rust's compiler so that it copies no call into branches.
//
// All threads of a warp must run an aligned instruction, such as mma, at one place in the code.
// Given "if c { a() } mma(); if c { b() }", rustc gives each outcome of c its own copy of the call.
// The flags that stop it are unstable, so ptxlink adds them as cargo's RUSTC_WRAPPER. Nothing but
// the compiler of a GPU crate then has RUSTC_BOOTSTRAP: build scripts that probe for nightly do not.
package rustc

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/ptxlink/ptxlink/internal/tools/tool"
)

// ModuleFlag is set in each module of a crate that was compiled with ConvergentFlags.
const ModuleFlag = "ptxlink.convergent"

// ConvergentFlags returns the flags with which rustc keeps each call in one place.
func ConvergentFlags() []string {
	return []string{
		// Rust 1.97 does these two itself.
		"-Zmir-enable-passes=-JumpThreading",
		"-Cllvm-args=-force-attribute=convergent",
		// Inline assembly and calls through pointers get no such attribute, and SimplifyCFG would copy them.
		"-Cllvm-args=-simplifycfg-max-small-block-size=0",
		// Without jump threading, SimplifyCFG makes "i += i < n" of a range's step, and the loop is no longer
		// counted or unrolled. The link runs that pass again with its usual limits.
		"-Cllvm-args=-phi-node-folding-threshold=0 -two-entry-phi-node-folding-threshold=0 -speculate-one-expensive-inst=false",
		// What the linker looks for. LTO gives all crates one set of module flags, so each function
		// is marked too, with an attribute that means nothing on a GPU.
		"-Zllvm-module-flag=" + ModuleFlag + ":u32:1:max",
		"-Cno-redzone=yes",
	}
}

// IsCompiler reports whether a path names rustc, or what cargo runs in its place.
func IsCompiler(path string) bool {
	name := filepath.Base(path)
	return strings.HasPrefix(name, "rustc") && regexp.MustCompile(`^rustc(-[\d.]+)?(\.exe)?$`).MatchString(name) ||
		strings.TrimSuffix(name, ".exe") == "clippy-driver"
}

// Become hands this process to a compiler's command line, with ConvergentFlags if it is for the GPU.
// It returns as [tool.Become] does.
func Become(ctx context.Context, command []string) (code int, err error) {
	path, err := exec.LookPath(command[0])
	if err != nil {
		return 0, err
	}
	args := command[1:]
	if slices.Contains(args, "-vV") {
		return 0, describe(ctx, path, args)
	}
	if strings.HasPrefix(filepath.Base(valueOf(args, "--target")), "nvptx64") {
		// A second module flag of one name would be an error.
		flags := slices.DeleteFunc(ConvergentFlags(), func(flag string) bool { return slices.Contains(args, flag) })
		if isStable(ctx, path, valueOf(args, "--crate-name")) {
			flags = append(flags, "-Zallow-features=") // so that the crate can still use no unstable feature
			if err := os.Setenv("RUSTC_BOOTSTRAP", "1"); err != nil {
				return 0, err
			}
		}
		if os.Getenv(TypesVariable) != "" {
			flags = append(flags, flagsForTypes(args)...)
		}
		args = slices.Concat(args, flags)
	}
	return tool.Become(path, args)
}

// describe prints the compiler's version with one more line. Cargo builds
// crates again when that text changes, but not when the wrapper does.
func describe(ctx context.Context, path string, args []string) error {
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	if err := cmd.Run(); err != nil {
		return err
	}
	_, err := os.Stdout.WriteString("wrapper: ptxlink\n")
	return err
}

// isStable asks the compiler, since that depends on its channel, on RUSTC_BOOTSTRAP and on the crate.
func isStable(ctx context.Context, path, crate string) bool {
	return exec.CommandContext(ctx, path, "--crate-name="+crate, "-Zallow-features=", "--print=sysroot").Run() != nil
}

// valueOf returns the value of a long flag, or "".
func valueOf(args []string, flag string) string {
	for i, arg := range args {
		if value, ok := strings.CutPrefix(arg, flag+"="); ok {
			return value
		} else if arg == flag && i+1 < len(args) {
			return args[i+1]
		}
	}
	return ""
}
