package link_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/internal/testenv/ptxtest"
	"github.com/ptxlink/ptxlink/link"
)

func TestErrorsAreTyped(t *testing.T) {
	_, err := link.Run(t.Context(), link.Options{Inputs: []link.Input{{Path: "testdata/kernel.ptx"}}})
	if e, ok := errors.AsType[*link.Error](err); !ok || e.Message != "undefined symbol: square" || e.Usage || e.Help == "" {
		t.Errorf("got %#v", err)
	}
}

func TestErrorsEscapeUsersText(t *testing.T) {
	_, err := link.Run(t.Context(), link.Options{Inputs: []link.Input{{Path: "\x1b[2J\n.o"}}})
	if err == nil || strings.Contains(err.Error(), "\x1b") || strings.Count(err.Error(), "\n") != 1 {
		t.Errorf("got %q", err)
	}
}

func TestACancelledLinkWritesNothing(t *testing.T) {
	dir := t.TempDir()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := link.Run(ctx, link.Options{Inputs: []link.Input{{Path: "testdata/square.ptx"}}, Output: filepath.Join(dir, "out.ptx")})
	if left, _ := os.ReadDir(dir); !errors.Is(err, context.Canceled) || len(left) > 0 {
		t.Errorf("got %v, and the files %v", err, left)
	}
}

// linkRust links a crate in this process, and returns PTX that ptxas accepts.
func linkRust(t *testing.T, source string) string {
	t.Helper()
	testenv.Setenv(t)
	read := func(name string) string { return string(testenv.ReadFile(t, "testdata", name)) }
	b := testenv.CompileRust(t, testenv.Crate{Source: read(source), Files: map[string]string{"asserts.rs": read("asserts.rs")}})
	var options link.Options
	for _, path := range append(b.Objects, b.Rlibs...) {
		options.Inputs = append(options.Inputs, link.Input{Path: path})
	}
	result, err := link.Run(t.Context(), options)
	testenv.Check(t, err)
	ptxtest.Assemble(t, result.Data)
	return string(result.Data)
}

func TestWhatRustLeavesToTheLinker(t *testing.T) {
	testenv.Slow(t)
	for source, c := range map[string]struct{ want, wantNot string }{
		"trap_on_panic.rs":   {`trap;`, `call|fmt|\.local`},
		"flag_on_panic.rs":   {`st\.volatile\.global.*FAILED`, `fmt`},
		"report_on_panic.rs": {`panic_bounds_check`, `__ptxlink_panic`},
		"shared_memory.rs":   {`(?s)\.shared \..*\.shared \..*st\.shared.*ld\.shared`, `call|\t(ld|st)\.b32`},
		"zipped_arrays.rs":   {`add\.rn\.f32`, `\.local`},
	} {
		t.Run(source, func(t *testing.T) {
			ptx := linkRust(t, source)
			if !regexp.MustCompile(c.want).MatchString(ptx) || regexp.MustCompile(c.wantNot).MatchString(ptx) {
				t.Errorf("want %s and no %s in\n%s", c.want, c.wantNot, ptx)
			}
		})
	}
}

// Each function here has a unit of its own, and all share one
// mutable variable and the string that asks LLVM for the architecture.
func TestPartsShareTheirGlobals(t *testing.T) {
	testenv.Rust(t)
	testenv.Setenv(t)
	source := "@count = internal global i32 0\n@question = private unnamed_addr constant [12 x i8] c\"__CUDA_ARCH\\00\"\ndeclare i32 @__nvvm_reflect(ptr)\n"
	for i := range 3 {
		source += fmt.Sprintf("define ptx_kernel void @k%d() {\n%%arch = call i32 @__nvvm_reflect(ptr @question)\n%sret void\n}\n",
			i, strings.Repeat("store volatile i32 %arch, ptr @count\n", 1000))
	}
	path := filepath.Join(t.TempDir(), "units.ll")
	testenv.Check(t, os.WriteFile(path, []byte(source), 0o666))
	for _, level := range []link.Level{link.O0, link.O3} {
		var log strings.Builder
		result, err := link.Run(t.Context(), link.Options{Inputs: []link.Input{{Path: path}}, Archs: []string{"sm_80"}, Optimize: level, Split: link.MaxSplit, Verbose: true, Log: &log})
		testenv.Check(t, err)
		ptxtest.Assemble(t, result.Data)
		ptx := string(result.Data)
		variables := regexp.MustCompile(`(?m)^\..*global.*`).FindAllString(ptx, -1)
		if !strings.Contains(log.String(), ".unit2:") || len(variables) != 1 || !strings.HasPrefix(variables[0], ".global") || !strings.Contains(ptx, "800") {
			t.Errorf("-O%s: want three units, one private variable and the answer 800; got %q after\n%s", level, variables, &log)
		}
	}
}
