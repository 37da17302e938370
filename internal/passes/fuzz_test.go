package passes_test

import (
	"testing"

	"github.com/ptxlink/ptxlink/internal/format/llvmir"
	"github.com/ptxlink/ptxlink/internal/passes"
	"github.com/ptxlink/ptxlink/internal/passes/pass"
	"github.com/ptxlink/ptxlink/internal/pipeline/resolve"
	"github.com/ptxlink/ptxlink/internal/testenv"
)

// Whatever the bitcode holds, every pass ends, and leaves something that can be extract or is refused.
func FuzzRewrite(f *testing.F) {
	for _, name := range []string{"everything.bc", "rewrites.bc", "values.bc"} {
		f.Add(testenv.ReadFile(f, "..", "format", "llvmir", "testdata", name), uint8(22))
		f.Add(testenv.ReadFile(f, "..", "format", "llvmir", "testdata", name), uint8(15))
	}
	f.Fuzz(func(t *testing.T, data []byte, llvm uint8) {
		m, err := llvmir.Parse(data)
		if err != nil {
			return
		}
		extract := llvmir.Extract{
			Debug:  llvmir.FullDebug,
			Bind:   func(i int) llvmir.Binding { return llvmir.Binding{Name: m.Globals[i].Name} },
			Supply: func(need llvmir.Need) llvmir.Binding { return llvmir.Binding{Name: need.Name} },
		}
		facts := pass.Facts{Kernel: true, Panics: func(global int) (pass.Panic, bool) {
			return pass.Panic{Location: global%3 - 1, Reports: global%5 < 3, Bounds: global%5 == 0}, true
		}, Bound: map[int]resolve.Bound{0: {ClosesCycle: true}, 1: {Result: llvmir.Void}}}
		apply := func(d *llvmir.Definition, stage pass.Stage) {
			passes.Set{}.NewRewriter(stage, pass.Target{LLVM: int(llvm), SM: 90, Level: "z", Debug: extract.Debug}).Apply(d, facts)
		}
		for i, g := range m.Globals {
			d, err := m.Read(i, true, func(d *llvmir.Definition) { apply(d, pass.Reading) })
			if err != nil || !g.Defined || g.Kind == llvmir.Alias {
				continue
			}
			for stage := pass.Binding; stage <= pass.AfterOptimiser; stage++ {
				apply(d, stage)
			}
			extract.Define = append(extract.Define, d)
		}
		if out, err := m.Extract(&extract); err == nil {
			if _, err := llvmir.Parse(out); err != nil {
				t.Fatalf("an extract does not parse: %v", err)
			}
		}
	})
}
