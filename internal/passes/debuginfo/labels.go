package debuginfo

import (
	"slices"
	"strconv"
	"strings"

	"github.com/ptxlink/ptxlink/internal/format/llvmir"
	"github.com/ptxlink/ptxlink/internal/format/ptxir"
	"github.com/ptxlink/ptxlink/internal/passes/pass"
)

// UniqueLabels is needed since DWARF cites a function's labels as if they were the module's, and LLVM numbers
// them from 0 in each codegen unit. The link would rename those that clash, but in a way that follows from
// the other units, so that an edit to one would have ptxas assemble them all again.
var UniqueLabels = &pass.Pass{
	Name: "unique-labels", Kind: pass.DebugInfo,
	Summary: "puts the number of their codegen unit in the labels that DWARF cites",
	Example: pass.Example{Before: "$L__func_begin0", After: "$L__func_begin6809060"},
	When:    func(t pass.Target) bool { return t.Debug == llvmir.FullDebug },
	Steps: []pass.Step{
		{Stage: pass.Emitted, Function: numberLabels},
		{Stage: pass.Emitted, Module: func(m *pass.Module) { m.RenameInSections(numbered(m.Number)) }},
	},
}

func numbered(number string) func(string) string {
	return func(name string) string {
		for _, stem := range [...]string{"$L__tmp", "$L__func_begin", "$L__func_end", "$L__info_string", "__local_depot"} {
			if strings.HasPrefix(name, stem) {
				return stem + number + name[len(stem):]
			}
		}
		return name
	}
}

func numberLabels(f pass.Function) {
	rename := numbered(f.Module.Number)
	f.RenameLocals(rename)
	for _, in := range f.Body().Statements {
		for i := 0; in.Kind == ptxir.Location && i < len(in.Operands); i++ {
			if o := &in.Operands[i]; o.Kind == ptxir.Named {
				o.Text = rename(o.Text)
				f.Body().Touch()
			}
		}
	}
}

// OwnLabels is the same for code with no DWARF, whose labels may repeat. LLVM numbers them through the codegen unit, so a
// new function would change the text of all those after it.
var OwnLabels = &pass.Pass{
	Name: "own-labels", Kind: pass.DebugInfo,
	Summary: "numbers each function's labels from 0, whatever comes before it",
	Example: pass.Example{Before: "$L__BB1_2", After: "$L__BB0_2"},
	When:    func(t pass.Target) bool { return t.Debug != llvmir.FullDebug },
	Steps:   []pass.Step{{Stage: pass.Emitted, Function: RestartLabels}},
}

// RestartLabels numbers them so in one function.
func RestartLabels(f pass.Function) {
	const block, digits = "$L__BB", "0123456789"
	stems := [...]string{"$L__tmp", "$L__func_begin", "$L__func_end", "$L_brx_", "prototype_", "__local_depot"}
	var counts [len(stems)]int
	f.RenameLocals(func(name string) string {
		if rest, isBlock := strings.CutPrefix(name, block); isBlock {
			return block + "0" + strings.TrimLeft(rest, digits)
		}
		stem := strings.TrimRight(name, digits)
		if i := slices.Index(stems[:], stem); i >= 0 && stem != name {
			counts[i]++
			return stem + strconv.Itoa(counts[i]-1)
		}
		return name
	})
	f.Body().Touch() // so that the first function is laid out as the others are
}
