package main

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ptxlink/ptxlink/internal/tools/cuda"
)

// runAsNVCC takes a device link of compiled files, and hands over everything else.
func (s *standIn) runAsNVCC(stdout, stderr io.Writer) int {
	before, _ := splitOptions(os.Getenv("NVCC_PREPEND_FLAGS"))
	after, _ := splitOptions(os.Getenv("NVCC_APPEND_FLAGS"))
	args, own := slices.Concat(before, s.args, after), linkFlagSet()
	line, err := translateNVCC(args, own, readArguments)
	theirs := withoutOurFlags(s.args, own, func(flag string) bool { return lookUpNVCC(flag).wantsValue })
	switch {
	case !line.isOnlyDeviceLink():
		return s.handOver(theirs, stderr)
	case err != nil:
		return s.giveUp(err, theirs, stderr)
	}
	code := run(watchSignals(), slices.Concat([]string{"link"}, s.linkArgs(), args), stdout, stderr)
	if code == 0 {
		s.tellCargo(line, stdout)
	}
	return code
}

// isOnlyDeviceLink is false if nvcc would compile as well, or turn LTO IR into PTX.
func (l *nvccLine) isOnlyDeviceLink() bool {
	isSource := func(path string) bool {
		return slices.Contains([]string{".cu", ".cup", ".c", ".cc", ".cxx", ".cpp", ".C", ".i", ".ii"}, filepath.Ext(path))
	}
	return l.deviceLink && l.phases == nil && l.image != "ptx" && !slices.ContainsFunc(l.inputs, isSource) &&
		!slices.Contains(l.args, "--help") && !slices.Contains(l.args, "-h")
}

// tellCargo says where the CUDA runtime is, if a build script has asked for this link.
// The cc crate looks for it beside the nvcc that it runs, and passes on what that prints.
func (s *standIn) tellCargo(line *nvccLine, stdout io.Writer) {
	out := os.Getenv("OUT_DIR")
	if out == "" || os.Getenv("CARGO_CFG_TARGET_ARCH") == "" || !slices.ContainsFunc(line.inputs, func(path string) bool { return strings.HasPrefix(path, out) }) {
		return
	}
	if library := cuda.NewFinder(s.root()).Library("libcudart_static.a"); library != "" && !strings.ContainsAny(library, "\r\n") {
		_, _ = fmt.Fprintln(stdout, "cargo:rustc-link-search=native="+filepath.Dir(library))
	}
}
