// Package cases_test links small programs in every way, and checks what their
// files say to expect. A case is a txtar archive of inputs. Its comment is prose,
// then a blank line, then any of these:
//
//	args WORD...       more arguments of the link
//	rustc WORD...      flags for the .rs files; lib.rs is a dependency of the other
//	clang WORD...      flags for the .c and .cl files
//	nvcc WORD...       flags for the .cu files
//	has REGEXP         the PTX matches
//	lacks REGEXP       it does not
//	sass has REGEXP    the machine code that ptxas makes of it matches, as cuobjdump lists it
//	sass lacks REGEXP  it does not
//	warns REGEXP       the link's messages match; otherwise there must be none
//	fails REGEXP       they match, and the link fails
//	run WORD... -> WORD...
//	                   kernel k turns an array of 64-bit words into another, on the simulator and on a GPU
//	threads N          a run is one block of so many threads, and not of one
//	kernels NAME...    a run launches these in turn, and not k
//	params PARAM...    they get these after the array's address; each is words with commas between
//	when REGEXP LINE   the line applies only to the variants whose names match
//
// The cases of package passes are run here too.
package cases_test

import (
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

// shortVariants are those that -short keeps: between them, both levels and both splits.
var shortVariants = []string{"llvm22-O3-none", "llvm22-O0-max"}

var keywords = []string{"args", "rustc", "clang", "nvcc", "has", "lacks", "sass has", "sass lacks", "warns", "fails", "run", "threads", "kernels", "params"}

const passCases = "../../internal/passes/testdata"

// A linkCase is a case as it applies to one variant.
type linkCase struct {
	variant
	files map[string]string
	order []string
	lines map[string][]string // what follows each keyword
}

func eachCase(t *testing.T, f func(t *testing.T, c *linkCase)) {
	own, _ := filepath.Glob("testdata/*.txtar")
	ofPasses, _ := filepath.Glob(passCases + "/*.txtar")
	if len(own) == 0 || len(ofPasses) == 0 {
		t.Fatal("the cases are missing")
	}
	for _, path := range append(own, ofPasses...) {
		for _, v := range variants {
			if testing.Short() && !slices.Contains(shortVariants, v.name) {
				continue
			}
			t.Run(strings.TrimSuffix(filepath.Base(path), ".txtar")+"/"+v.name, func(t *testing.T) {
				t.Parallel()
				f(t, readCase(t, path, v))
			})
		}
	}
}

func readCase(t *testing.T, path string, v variant) *linkCase {
	archive := txtar.Parse(testenv.ReadFile(t, path))
	c := &linkCase{variant: v, files: map[string]string{}, lines: map[string][]string{}}
	for _, f := range archive.Files {
		c.files[f.Name], c.order = string(f.Data), append(c.order, f.Name)
	}
	_, lines, _ := strings.Cut(string(archive.Comment), "\n\n")
	for line := range strings.Lines(lines) {
		line, applies := strings.TrimSpace(line), true
		if rest, conditional := strings.CutPrefix(line, "when "); conditional {
			var pattern string
			pattern, line, _ = strings.Cut(rest, " ")
			names := regexp.MustCompile(pattern)
			if !slices.ContainsFunc(variants, func(v variant) bool { return names.MatchString(v.name) }) {
				t.Fatalf("no variant's name matches %s", pattern)
			}
			applies = names.MatchString(v.name)
		}
		i := slices.IndexFunc(keywords, func(keyword string) bool { return strings.HasPrefix(line, keyword+" ") })
		if i < 0 && line != "" {
			t.Fatalf("unknown keyword in %q", line)
		}
		if i >= 0 && applies {
			c.lines[keywords[i]] = append(c.lines[keywords[i]], line[len(keywords[i])+1:])
		}
	}
	return c
}

func (c *linkCase) words(keyword string) []string {
	return strings.Fields(strings.Join(c.lines[keyword], " "))
}
