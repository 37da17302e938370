package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"

	"github.com/ptxlink/ptxlink/internal/format/spare"
	"github.com/ptxlink/ptxlink/link"
)

// wantsPTX reports whether a build's links have --whole-program, as far as setup's flags and a compiler's own show.
func (s *standIn) wantsPTX(args []string) (wanted bool) {
	flags, _ := expandResponseFiles(s.flags, readArguments, 0) // the link reports what is wrong with them
	line, _ := translateNVCC(flags, linkFlagSet(), readArguments)
	for _, arg := range slices.Concat(line.args, args) {
		switch name, value, joined := cutNVCCFlag(arg); {
		case name == "--whole-program" && joined:
			wanted, _ = strconv.ParseBool(value)
		case name == "--whole-program":
			wanted = true
		}
	}
	return wanted
}

// compileWithSparePTX runs a compiler that has been asked for more PTX than the build wants, and then sets that aside.
// The architectures are spelt as sm_90. It returns the exit code.
func (s *standIn) compileWithSparePTX(ctx context.Context, args, objects, archs []string, stderr io.Writer) int {
	before := map[string]os.FileInfo{}
	for _, path := range objects {
		before[path], _ = os.Stat(path)
	}
	// A compiler that fails on one source may have written another's object.
	code := s.runReal(ctx, args, stderr)
	for _, path := range objects {
		info, err := os.Stat(path)
		if err != nil || !info.Mode().IsRegular() || len(archs) == 0 || code != 0 && before[path] != nil && info.ModTime().Equal(before[path].ModTime()) {
			continue
		}
		if err := setAside(context.WithoutCancel(ctx), path, archs); err != nil {
			_ = os.Remove(path) // or the next build would ship its PTX
			return report(stderr, &link.Error{
				Message: fmt.Sprintf("cannot keep PTX for --whole-program in %s: %v", path, err),
				Help:    "compile it to PTX as well as machine code, as nvcc -arch=sm_90 does, or run ptxlink setup without --whole-program",
			})
		}
	}
	return code
}

func setAside(ctx context.Context, path string, archs []string) error {
	data, err := os.ReadFile(path)
	if err == nil {
		data, err = spare.SetAside(data, archs)
	}
	if err != nil {
		return err
	}
	return writeOutput(ctx, path, data)
}
