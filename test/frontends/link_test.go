package frontends_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/format/ptxir"
	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/internal/testenv/machine"
	"github.com/ptxlink/ptxlink/internal/testenv/ptxtest"
	"github.com/ptxlink/ptxlink/internal/testenv/toolchain"
)

// A variant is one way to link.
type variant struct {
	llvm       int
	opt, split string
	debugInfo  bool
}

// Each pair of settings occurs in each half.
var variants = []variant{
	{toolchain.RustLLVM, "3", "none", false},
	{toolchain.RustLLVM, "0", "max", false},
	{toolchain.NextLLVM, "3", "max", false},
	{toolchain.NextLLVM, "0", "none", false},

	{toolchain.RustLLVM, "3", "max", true},
	{toolchain.RustLLVM, "0", "none", true},
	{toolchain.NextLLVM, "3", "none", true},
	{toolchain.NextLLVM, "0", "max", true},
}

func (v variant) String() string {
	name := fmt.Sprintf("llvm%d-O%s-%s", v.llvm, v.opt, v.split)
	if v.debugInfo {
		name += "-g"
	}
	return name
}

// eachLink calls f in a subtest for each language, mode and variant. The link
// that f is given writes PTX to a file.
func eachLink(t *testing.T, f func(t *testing.T, l language, v variant, link func(out string))) {
	for _, l := range languages {
		for _, m := range l.modes {
			t.Run(l.name+"/"+m.name, func(t *testing.T) {
				t.Parallel()
				var inputs []string
				if !testenv.Replaying() {
					inputs = l.inputs(t, m)
				}
				for _, v := range variants {
					if v.debugInfo && !m.debugInfo {
						continue
					}
					t.Run(v.String(), func(t *testing.T) {
						f(t, l, v, func(out string) { v.link(t, inputs, out) })
					})
				}
			})
		}
	}
}

func (v variant) link(t *testing.T, inputs []string, out string) {
	t.Helper()
	args := []string{"--llvm", testenv.LibLLVM(t, v.llvm), "--cuda-path", testenv.CUDA(t), "-O" + v.opt, "--split", v.split, "-o", out}
	if v.debugInfo {
		args = append(args, "-g")
	}
	testenv.Run(t, testenv.Ptxlink(t), slices.Concat(inputs, args)...)
}

func TestLinksAssemblesAndSimulates(t *testing.T) {
	eachLink(t, func(t *testing.T, l language, v variant, link func(string)) {
		out := filepath.Join(t.TempDir(), "out.ptx")
		link(out)
		text := testenv.ReadFile(t, out)
		m := ptxtest.Parse(t, text)
		for _, k := range kernels {
			if s := m.Lookup(k.name); l.has(k.name) && (s == nil || s.Kind != ptxir.Kernel) {
				t.Errorf("no kernel %s", k.name)
			}
		}
		for _, name := range l.variables {
			if m.Lookup(name) == nil {
				t.Errorf("no variable %s", name)
			}
		}
		for _, s := range m.Symbols {
			if !s.Defined {
				t.Errorf("%s is undefined", s.Name)
			}
		}
		_, header, _ := strings.Cut(string(text), ".entry reverse(")
		header, _, _ = strings.Cut(header, "{")
		for _, directive := range l.bounds {
			if !strings.Contains(strings.Join(strings.Fields(header), " "), directive) {
				t.Errorf("kernel reverse lacks %s:%s", directive, header)
			}
		}
		if lines := strings.Contains(string(text), ".loc\t") || strings.Contains(string(text), ".loc "); lines != v.debugInfo {
			t.Errorf("has line numbers: %t, want %t", lines, v.debugInfo)
		}
		if m.Target != "sm_80" {
			t.Errorf("the target is %s, but the compiler was given sm_80", m.Target)
		}
		ptxtest.Assemble(t, text)
		l.check(t, machine.Simulate(t, text))
	})
}
