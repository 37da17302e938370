package passes

import (
	"slices"
	"strings"

	"github.com/ptxlink/ptxlink/internal/format/llvmir"
	"github.com/ptxlink/ptxlink/internal/passes/pass"
)

// A Rewriter runs one stage's passes over LLVM IR, all in one walk. It is not safe for concurrent use.
type Rewriter struct {
	*pass.Context
	instruction [llvmir.Opcodes][]func(*pass.Site, llvmir.Inst)
	definition  []func(*pass.Site)
}

// NewRewriter returns the passes of a stage.
func (s Set) NewRewriter(stage pass.Stage, t pass.Target) *Rewriter {
	w := &Rewriter{Context: &pass.Context{Target: t, Layout: llvmir.NewLayout(t.LLVM), Irregular: map[*llvmir.Type]bool{}}}
	for _, own := range s.steps(t, stage) {
		for _, op := range own.On {
			w.instruction[op] = append(w.instruction[op], own.Instruction)
		}
		if own.Definition != nil {
			w.definition = append(w.definition, own.Definition)
		}
	}
	return w
}

// Apply runs them on a function or a variable.
func (w *Rewriter) Apply(d *llvmir.Definition, facts pass.Facts) pass.Outcome {
	site := &pass.Site{Definition: d, Context: w.Context, Facts: facts}
	for op, in := range d.Instructions() {
		for _, run := range w.instruction[op] {
			run(site, in)
		}
	}
	for _, run := range w.definition {
		run(site)
	}
	return site.Outcome
}

// Source returns a module in LLVM's assembly language, ready for LLVM to read.
func (s Set) Source(source []byte) []byte {
	for _, own := range s.steps(pass.Target{}, pass.Source) {
		source = own.Text(source)
	}
	return source
}

// Configure sets what the passes ask of every module that is written out for LLVM.
func (s Set) Configure(extract *llvmir.Extract, t pass.Target) {
	for _, own := range s.steps(t, pass.BeforeOptimiser) {
		if own.Extract != nil {
			own.Extract(extract)
		}
	}
}

// LLVMOptions returns those for LLVM's command line.
func (s Set) LLVMOptions(t pass.Target) (options []string) {
	for _, own := range s.steps(t, pass.AfterOptimiser) {
		if own.Option != "" {
			options = append(options, own.Option)
		}
	}
	return options
}

// DumpLLVM shows a codegen unit's IR, if that is wanted after a pass that ran in some stages.
// Their edits are made together, as a module is written out, so it shows them all.
func (s Set) DumpLLVM(t pass.Target, unit string, disassemble func() ([]byte, error), stages ...pass.Stage) error {
	if !s.Dumps() {
		return nil
	}
	var after []string
	for _, own := range s.steps(t, stages...) {
		if s.dumpsAfter(own.pass) && !slices.Contains(after, own.pass.Name) {
			after = append(after, own.pass.Name)
		}
	}
	if len(after) == 0 {
		return nil
	}
	code, err := disassemble()
	if err == nil {
		s.dump(";", strings.Join(after, ", "), unit, code)
	}
	return err
}
