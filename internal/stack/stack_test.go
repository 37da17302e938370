package stack_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/format/ptxir"
	"github.com/ptxlink/ptxlink/internal/stack"
	"github.com/ptxlink/ptxlink/internal/testenv/ptxtest"
)

// needOf reads lines of a name, a frame and uses: NAME calls it, &NAME takes its address, and * calls through a pointer.
func needOf(t *testing.T, program string, limits stack.Limits) int64 {
	var declarations, bodies string
	for line := range strings.SplitSeq(program, ";") {
		words, kind := strings.Fields(line), ".entry"
		if words[0] != "k" {
			kind, declarations = ".func", declarations+".func "+words[0]+"();\n"
		}
		bodies += fmt.Sprintf("%s %s() { .local .b8 frame[%s]; .reg .b64 a; p: .callprototype _ ();\n", kind, words[0], words[1])
		for _, use := range words[2:] {
			if name, taken := strings.CutPrefix(use, "&"); taken {
				bodies += "mov.u64 a, " + name + ";\n"
			} else if use == "*" {
				bodies += "call a, (), p;\n"
			} else {
				bodies += "call " + use + ", ();\n"
			}
		}
		bodies += "ret; }\n"
	}
	m := ptxtest.Parse(t, []byte(".version 7.0\n.target sm_70\n.address_size 64\n"+declarations+bodies))
	graph := stack.FromPTX(m.CallGraph(), func(s *ptxir.Symbol) int64 { return s.FrameSize })
	return graph.Needs(func(string) stack.Limits { return limits })["k"].Bytes
}

func TestNeeds(t *testing.T) {
	names := strings.NewReplacer("Write", "_4core3fmt5write", "Float", "_4core3fmt5float", "Show", "_1k4core3fmt7Display",
		"Nested", "_4core3fmt5W9write_fmt", "Panic", "_4core9panicking", "outOfBounds", "FullPanic_outOfBounds")
	for _, c := range []struct {
		about, program string
		limits         stack.Limits
		want           int64
	}{
		{"ptxas can tell", "k 1 f; f 5000", stack.Limits{Size: 9000}, 0},
		{"a pointer leads to the deepest target", "k 1 &f &g *; f 10 h; g 100; h 200; unused 9000", stack.Limits{}, 211},
		{"recursion by name", "k 1 f; f 1000 f leaf; leaf 7", stack.Limits{}, 1 + 33*1000 + 7},
		{"large frames stop at 64 KiB", "k 1 f; f 3000 f", stack.Limits{}, 1 + 3000 + 65536},
		{"but not before 16 levels", "k 1 f; f 5000 f", stack.Limits{}, 1 + 17*5000},
		{"small frames go deeper", "k 1 f; f 10 f", stack.Limits{}, 1 + 129*10},
		{"but not for more than 8 KiB", "k 1 f; f 100 f", stack.Limits{}, 1 + 100 + 8192},
		{"mutual recursion", "k 1 f; f 100 g; g 10 f", stack.Limits{Depth: 2}, 1 + 3*110},
		{"a twin is a level of its own", "k 1 f; f 100 f$again; f$again 100 f", stack.Limits{Depth: 4}, 1 + 5*100},
		{"recursion through a pointer", "k 1 &f *; f 100 *", stack.Limits{Depth: 5}, 1 + 5*100},
		{"each cycle has its own depth", "k 1 f; f 100 f g; g 10 g", stack.Limits{Depth: 9}, 1 + 1000 + 100},
		{"a size takes the place of a depth", "k 1 f; f 100 f", stack.Limits{Size: 500}, 500},
		{"a size is no less than one level", "k 1 f; f 100 f", stack.Limits{Size: 50}, 101},
		{"formatting nests a quarter as deep", "k 1 &Show Write; Write 10 *; Show 100 Write", stack.Limits{}, 1 + 10 + 8*110},
		{"a number formats nothing more", "k 1 &Nested Float; Float 1000 *; Nested 10 Float", stack.Limits{}, 1001},
		{"a panic does not recurse", "k 1 f; f 100 Panic; Panic 10 f", stack.Limits{}, 1 + 100 + 10 + 100},
		{"nor does its report", "k 1 __ptxlink_panic_site; __ptxlink_panic_site 10 report; report 100 __ptxlink_panic_site", stack.Limits{}, 1 + 10 + 100},
		{"nor does one of Zig's", "k 1 outOfBounds; outOfBounds 10 panicExtra; panicExtra 4000 outOfBounds", stack.Limits{}, 1 + 10 + 4000},
	} {
		if got := needOf(t, names.Replace(c.program), c.limits); got != c.want {
			t.Errorf("%s: got %d, want %d", c.about, got, c.want)
		}
	}
}
