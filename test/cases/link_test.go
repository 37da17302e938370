package cases_test

import (
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/internal/testenv/cudacc"
	"github.com/ptxlink/ptxlink/internal/testenv/toolchain"
)

var clangTargets = map[string][]string{
	".c":  {"--target=nvptx64-nvidia-cuda"},
	".cl": {"--target=nvptx64-nvidia-nvcl", "-cl-std=CL2.0"},
}

// inputs compiles the sources, and returns what to link.
func (c *linkCase) inputs(t *testing.T) (inputs []string) {
	dir := t.TempDir()
	testenv.Check(t, toolchain.WriteFiles(dir, c.files))
	var deps []*testenv.Build
	for _, name := range c.order {
		path, source := filepath.Join(dir, name), c.files[name]
		switch extension := filepath.Ext(name); extension {
		case ".rs":
			crate := testenv.Crate{Source: source, Edition: "2021", Flags: c.words("rustc"), Deps: deps}
			if strings.Contains(source, "ptxlink_device") {
				device, err := testenv.Rust(t).DeviceCrate()
				testenv.Check(t, err)
				crate.Deps = append(slices.Clip(deps), testenv.CompileRust(t, device))
			}
			if name == "lib.rs" {
				crate.Name, crate.Type = "lib", "rlib"
				deps = append(deps, testenv.CompileRust(t, crate))
			} else {
				inputs = append(inputs, testenv.CompileRust(t, crate).Args...)
			}
		case ".c", ".cl":
			flags := []string{"-march=sm_90", "-O2", "-w", "-c", "-emit-llvm", path, "-o", path + ".bc"}
			testenv.Run(t, testenv.LLVM(t, "clang"), slices.Concat(clangTargets[extension], flags, c.words("clang"))...)
			inputs = append(inputs, path+".bc")
		case ".cu":
			testenv.CUDATool(t, "nvcc") // to skip where it is missing
			object, err := cudacc.Nvcc(strings.TrimSuffix(name, ".cu")+".o", source, append([]string{"-arch=sm_90", "-dc"}, c.words("nvcc")...)...)
			testenv.Check(t, err)
			inputs = append(inputs, object)
		default:
			inputs = append(inputs, path)
		}
	}
	return inputs
}

// link returns the PTX, or nil if the link fails. The error says how its end differs from what the case expects.
func (c *linkCase) link(t *testing.T, inputs []string) ([]byte, error) {
	out := filepath.Join(t.TempDir(), "out.ptx")
	args := slices.Concat(inputs, strings.Fields(c.args), []string{"--target-cpu", "sm_90", "-o", out}, c.words("args"))
	if c.llvm != toolchain.RustLLVM {
		args = append(args, "--llvm", testenv.LibLLVM(t, c.llvm))
	}
	messages, err := testenv.Command(t, testenv.Ptxlink(t), args...).CombinedOutput()
	exit, failed := errors.AsType[*exec.ExitError](err)
	if err != nil && (!failed || exit.ExitCode() != 1) {
		t.Fatalf("the link neither succeeded nor was refused: %v\n%s", err, messages)
	}
	expected := slices.Concat(c.lines["warns"], c.lines["fails"])
	if failed != (c.lines["fails"] != nil) || len(expected) == 0 && len(messages) > 0 {
		return nil, fmt.Errorf("the link ended with %s:\n%s", map[bool]string{true: "an error", false: "success"}[failed], messages)
	}
	for _, pattern := range expected {
		if !regexp.MustCompile(pattern).Match(messages) {
			return nil, fmt.Errorf("no %s in:\n%s", pattern, messages)
		}
	}
	if failed {
		return nil, nil
	}
	return testenv.ReadFile(t, out), nil
}
