//go:build unix

package link_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/link"
)

// largePTX writes a kernel whose PTX and cubin are both large enough to be mapped.
func largePTX(t *testing.T) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "large.ptx")
	text := ".version 8.0\n.target sm_90\n.address_size 64\n.visible .global .u32 t[40000] = {1};\n.visible .entry k() { ret; }\n"
	testenv.Check(t, os.WriteFile(path, []byte(text+strings.Repeat("\n", 100_000)), 0o666))
	return path
}

func TestAResultOutlivesItsInput(t *testing.T) {
	source := largePTX(t)
	cubin := source + ".cubin"
	testenv.Run(t, testenv.CUDATool(t, "ptxas"), "-arch=sm_90", source, "-o", cubin)
	result, err := link.Run(t.Context(), link.Options{Inputs: []link.Input{{Path: cubin}}, Emit: link.Cubin, CUDAPath: testenv.CUDA(t)})
	testenv.Check(t, err)
	if !bytes.Equal(result.Data, testenv.ReadFile(t, cubin)) {
		t.Error("the cubin has changed")
	}
}

// A truncator is a log that cuts a file short when the link first prints.
type truncator string

func (path truncator) Write(p []byte) (int, error) { return len(p), os.Truncate(string(path), 0) }

func TestAnInputThatShrinksIsNamedAndNothingIsWritten(t *testing.T) {
	input, dir := largePTX(t), t.TempDir()
	_, err := link.Run(t.Context(), link.Options{
		Inputs: []link.Input{{Path: input}}, Verbose: true, Log: truncator(input),
		Output: filepath.Join(dir, "out.ptx"), Reproduce: filepath.Join(dir, "link.tar"),
	})
	e, ok := errors.AsType[*link.Error](err)
	if left, _ := os.ReadDir(dir); !ok || e.Usage || err.Error() != e.Error() || !strings.HasPrefix(e.Message, input+": the file changed") || len(left) > 0 {
		t.Errorf("got %v, and the files %v", err, left)
	}
}
