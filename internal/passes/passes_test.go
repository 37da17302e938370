package passes_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/passes"
	"github.com/ptxlink/ptxlink/internal/passes/pass"
	"github.com/ptxlink/ptxlink/internal/passes/workaround"
)

func TestEveryPassIsDescribed(t *testing.T) {
	seen := map[string]bool{}
	for _, p := range passes.All() {
		if seen[p.Name] || p.Summary == "" || len(p.Steps) == 0 || (p.Kind == pass.Workaround) != (p.Fault.Tool != "") {
			t.Errorf("%+v", p)
		}
		if p.Example.Before == "" || p.Example.After == "" || p.Example.Before == p.Example.After {
			t.Errorf("%s needs an Example of the code before and after it", p.Name)
		}
		seen[p.Name] = true
	}
	cases, _ := filepath.Glob("testdata/*.txtar")
	for _, path := range cases {
		if !seen[strings.TrimSuffix(filepath.Base(path), ".txtar")] {
			t.Errorf("%s is the case of no pass", path)
		}
	}
}

func TestAWorkaroundIsOffForOtherVersions(t *testing.T) {
	ofPtxas := &pass.Pass{Kind: pass.Workaround, Fault: pass.Fault{Tool: pass.Ptxas, First: 1208, Last: 1300}}
	for _, c := range []struct {
		pass   *pass.Pass
		target pass.Target
		want   bool
	}{
		{workaround.WrongAddress, pass.Target{LLVM: 21}, false},
		{workaround.WrongAddress, pass.Target{LLVM: 22}, true},
		{workaround.WrongAddress, pass.Target{LLVM: 23}, false},
		{ofPtxas, pass.Target{Ptxas: 1204}, false},
		{ofPtxas, pass.Target{Ptxas: 1300, LLVM: 22}, true},
		{ofPtxas, pass.Target{Ptxas: 1302}, false},
		{ofPtxas, pass.Target{LLVM: 22}, true}, // any driver may get the PTX
	} {
		if got := (passes.Set{}).Runs(c.pass, c.target); got != c.want {
			t.Errorf("%s for %+v: got %v", c.pass.Fault, c.target, got)
		}
	}
}

// ptxas's workarounds must see the code that it will, and so come after all that inlines or copies it.
func TestPtxasWorkaroundsComeLast(t *testing.T) {
	for _, p := range passes.All() {
		if p.Fault.Tool == pass.Ptxas && !slices.ContainsFunc(p.Steps, func(s pass.Step) bool { return s.Stage >= pass.Final }) {
			t.Errorf("%s runs before inlining", p.Name)
		}
	}
}
