// Package cases_test links small programs in every way, and checks what their
// files say to expect. A case is a txtar archive of inputs. Its comment is prose,
// then a blank line, then any of these:
//
//	args WORD...       more arguments of the link
//	rustc WORD...      flags for the .rs files; lib.rs is a dependency of the other
//	has REGEXP         the PTX matches
//	lacks REGEXP       it does not
//	warns REGEXP       the link's messages match; otherwise there must be none
//	fails REGEXP       they match, and the link fails
//	run WORD... -> WORD...
//	                   on a GPU, kernel k turns an array of 64-bit words into another
//	when REGEXP LINE   the line applies only to the variants whose names match
//
// The cases of package repair are run here too.
package cases_test

import (
	"errors"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/internal/testenv/toolchain"
)

// A variant is one way to link.
type variant struct {
	name string
	llvm int
	args string
}

var variants = []variant{
	{"llvm22-O3-none", toolchain.RustLLVM, "-O3 --split none"},
	{"llvm22-O3-max-tools", toolchain.RustLLVM, "-O3 --split max --engine tools"},
	{"llvm22-O0-max", toolchain.RustLLVM, "-O0 --split max"},
	{"llvm23-O3-max", toolchain.NextLLVM, "-O3 --split max"},
	{"llvm23-O0-none", toolchain.NextLLVM, "-O0 --split none"},
}

// A linkCase is a case as it applies to one variant.
type linkCase struct {
	variant
	files map[string]string
	order []string
	lines map[string][]string // what follows each keyword
}

func eachCase(t *testing.T, f func(t *testing.T, c *linkCase)) {
	own, _ := filepath.Glob("testdata/*.txtar")
	repairs, _ := filepath.Glob("../../internal/passes/testdata/*.txtar")
	if len(own) == 0 || len(repairs) == 0 {
		t.Fatal("the cases are missing")
	}
	for _, path := range append(own, repairs...) {
		archive := txtar.Parse(testenv.ReadFile(t, path))
		for _, v := range variants {
			t.Run(strings.TrimSuffix(filepath.Base(path), ".txtar")+"/"+v.name, func(t *testing.T) {
				t.Parallel()
				f(t, readCase(t, archive, v))
			})
		}
	}
}

func readCase(t *testing.T, archive *txtar.Archive, v variant) *linkCase {
	c := &linkCase{variant: v, files: map[string]string{}, lines: map[string][]string{}}
	for _, f := range archive.Files {
		c.files[f.Name], c.order = string(f.Data), append(c.order, f.Name)
	}
	_, lines, _ := strings.Cut(string(archive.Comment), "\n\n")
	for line := range strings.Lines(lines) {
		keyword, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
		if keyword == "when" {
			pattern, line, _ := strings.Cut(rest, " ")
			if !regexp.MustCompile(pattern).MatchString(v.name) {
				continue
			}
			keyword, rest, _ = strings.Cut(line, " ")
		}
		if !slices.Contains([]string{"", "args", "rustc", "has", "lacks", "warns", "fails", "run"}, keyword) {
			t.Fatalf("unknown keyword in %q", line)
		}
		c.lines[keyword] = append(c.lines[keyword], rest)
	}
	return c
}

func (c *linkCase) words(keyword string) []string {
	return strings.Fields(strings.Join(c.lines[keyword], " "))
}

// inputs compiles the sources in dir, and returns what to link.
func (c *linkCase) inputs(t *testing.T, dir string) (inputs []string) {
	testenv.Check(t, toolchain.WriteFiles(dir, c.files))
	var deps []*testenv.Build
	for _, name := range c.order {
		path := filepath.Join(dir, name)
		crate := testenv.Crate{Source: c.files[name], Edition: "2021", Flags: c.words("rustc"), Deps: deps}
		switch {
		case name == "lib.rs":
			crate.Name, crate.Type = "lib", "rlib"
			deps = append(deps, testenv.CompileRust(t, crate))
		case strings.HasSuffix(name, ".rs"):
			inputs = append(inputs, testenv.CompileRust(t, crate).Args...)
		case strings.HasSuffix(name, ".c"):
			testenv.Run(t, testenv.LLVM(t, "clang"), "--target=nvptx64-nvidia-cuda", "-march=sm_90", "-O2", "-w", "-c", "-emit-llvm", path, "-o", path+".bc")
			inputs = append(inputs, path+".bc")
		default:
			inputs = append(inputs, path)
		}
	}
	return inputs
}

// link writes PTX to out, and reports whether it did, as the case expects.
func (c *linkCase) link(t *testing.T, out string) bool {
	t.Helper()
	args := slices.Concat(c.inputs(t, t.TempDir()), strings.Fields(c.args), []string{"--target-cpu", "sm_90", "-o", out}, c.words("args"))
	if c.llvm != toolchain.RustLLVM {
		args = append(args, "--llvm", testenv.LibLLVM(t, c.llvm))
	}
	messages, err := testenv.Command(t, testenv.Ptxlink(t), args...).CombinedOutput()
	expected := slices.Concat(c.lines["warns"], c.lines["fails"])
	exit, failed := errors.AsType[*exec.ExitError](err)
	if failed != (c.lines["fails"] != nil) || failed && exit.ExitCode() != 1 || len(expected) == 0 && len(messages) > 0 {
		t.Fatalf("the link ended with %v:\n%s", err, messages)
	}
	for _, pattern := range expected {
		if !regexp.MustCompile(pattern).Match(messages) {
			t.Errorf("no %s in:\n%s", pattern, messages)
		}
	}
	return !failed
}
