// Package join is the sixth step of a link. It makes one module of the PTX that
// LLVM has made and the PTX among the inputs, checks that it can load, and prints it.
package join

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/ptxlink/ptxlink/internal/diag"
	"github.com/ptxlink/ptxlink/internal/format/ptxir"
	"github.com/ptxlink/ptxlink/internal/passes"
	"github.com/ptxlink/ptxlink/internal/passes/pass"
	"github.com/ptxlink/ptxlink/internal/pipeline/choose"
	"github.com/ptxlink/ptxlink/internal/pipeline/codegen"
	"github.com/ptxlink/ptxlink/internal/pipeline/input"
	"github.com/ptxlink/ptxlink/internal/pipeline/resolve"
	"github.com/ptxlink/ptxlink/internal/runtime/provide"
	"github.com/ptxlink/ptxlink/internal/stack"
	"github.com/ptxlink/ptxlink/internal/target"
)

// A Request says what the module is for.
type Request struct {
	Target         choose.Target
	Emit           target.Format
	AllowUndefined bool
	Relocatable    bool
	// CarriesStack takes Stack to a later link, as a kernel's own option is.
	CarriesStack bool
	Stack        stack.Limits
	Passes       passes.Set
	// PassTarget is what the passes over the linked PTX need to know of the link.
	PassTarget pass.Target
	DryRun     bool
	Threads    int
}

// Code is a program as text. It is empty in a dry run, and if all of the program is machine code.
type Code struct {
	// Text is nil if ForDriver is set.
	Text []byte
	// Module is nil if Text is LLVM IR.
	Module *ptxir.Module

	// Calls returns its call graph, which is made once.
	Calls func() *ptxir.CallGraph
	// CallsLeft says why inlining between files has left each call of a function that is here.
	CallsLeft map[ptxir.Edge]string
	// Stacks returns an estimate for each kernel whose stack ptxas cannot work out.
	Stacks func() map[string]stack.Need
	// ForDriver, if set, returns the PTX to put in the output in place of Text.
	ForDriver func() ([]byte, error)
}

// Print returns the text, as ptxas is to have it.
func (c Code) Print() []byte {
	if c.ForDriver != nil {
		return c.Module.Bytes()
	}
	return c.Text
}

type joiner struct {
	Request
	*resolve.Graph
	compiled []codegen.Unit
	ptx      *ptxir.Module
	log      *diag.Log

	callsLeft map[ptxir.Edge]string
}

// Join links the units with the PTX inputs, and runs the passes over the whole of it.
func Join(graph *resolve.Graph, compiled []codegen.Unit, request Request, log *diag.Log) (Code, error) {
	switch {
	case request.DryRun:
		return Code{}, nil
	case request.Emit.IsIR() && len(compiled) == 0:
		return Code{}, &diag.Error{Message: "the inputs hold no bitcode to make LLVM IR from", Help: "use --emit ptx"}
	case request.Emit.IsIR():
		return Code{Text: compiled[0].IR}, nil
	}
	var inputs []ptxir.Input
	for i, unit := range compiled {
		shareAssembly(graph, unit.Module)
		inputs = append(inputs, ptxir.Input{Name: fmt.Sprint(compiledName, ", unit ", i), Module: unit.Module})
	}
	for _, m := range graph.Linked {
		if m.PTX != nil {
			inputs = append(inputs, ptxir.Input{Name: m.String(), Module: m.PTX, Discard: graph.Losers(m)})
		}
	}
	if len(inputs) == 0 && len(graph.Linked)+len(graph.MachineModules()) > 0 {
		return Code{}, nil
	} else if len(inputs) == 0 { // a device link of nothing still registers a fatbin
		empty, err := ptxir.Parse(fmt.Appendf(nil, ".version %s\n.target sm_30\n.address_size 64\n", target.Newer(target.PTX{Major: 6}, graph.Arch.MinPTX())))
		if err != nil {
			return Code{}, err
		}
		inputs = append(inputs, ptxir.Input{Name: compiledName, Module: empty})
	}
	j := &joiner{Request: request, Graph: graph, compiled: compiled, log: log}
	if err := j.join(inputs); err != nil {
		return Code{}, errors.Join(err, graph.ReportUndefined(graph.Missing()))
	}
	if err := j.runPasses(); err != nil {
		return Code{}, errors.Join(passes.Explain(err), graph.ReportUndefined(graph.Missing()))
	}
	if err := errors.Join(j.checkStillUndefined(), j.suitHeader(), j.checkInstructions(), j.checkLimits(), j.checkLockstep()); err != nil {
		return Code{}, err
	}
	code := Code{Module: j.ptx, CallsLeft: j.callsLeft, Calls: sync.OnceValue(j.ptx.CallGraph)}
	code.Stacks = sync.OnceValue(func() map[string]stack.Need { return j.estimateStacks(code.Calls) })
	if err := j.complete(code); err != nil {
		return Code{}, passes.Explain(err)
	}
	if err := j.print(&code); err != nil {
		return Code{}, err
	}
	return code, nil
}

// isFinal reports whether the output needs no later link.
func (j *joiner) isFinal() bool {
	return !j.Relocatable && (!j.AllowUndefined || len(j.Missing()) == 0)
}

func (j *joiner) complete(code Code) error {
	if !j.isFinal() {
		return nil
	}
	overridden := sync.OnceValue(func() map[string]bool {
		names := map[string]bool{}
		for _, m := range j.MachineModules() {
			for _, name := range j.Losers(m) {
				names[name] = true
			}
		}
		return names
	})
	return j.Passes.Complete(&pass.Module{Module: j.ptx, Name: j.Arch.String(), Target: j.PassTarget, Threads: j.Threads, Calls: code.Calls, Overridden: overridden})
}

// shareAssembly lets other units use what module assembly defines, and may keep private, in one of them.
func shareAssembly(graph *resolve.Graph, unit *ptxir.Module) {
	if graph.Assembly == "" {
		return
	}
	for _, d := range graph.Externs {
		if s := unit.Lookup(d.Output); s != nil && s.Defined && s.Linkage == ptxir.Private && graph.InAssembly[d.Output] && (s.Space != ".shared" || s.DataSize > 0) {
			s.Linkage = ptxir.Visible
		}
	}
}

func (j *joiner) runPasses() error {
	modules := sync.OnceValue(func() map[string]*input.Module {
		modules := make(map[string]*input.Module, len(j.Live))
		for _, d := range j.Live {
			modules[d.Output] = d.Module
		}
		return modules
	})
	hasCubins := len(j.MachineModules()) > 0
	j.PassTarget.SM, j.PassTarget.Debug, j.PassTarget.HasOptNone = j.Arch.SM, j.DebugInfo, j.HasOptNone
	m := &pass.Module{
		Module: j.ptx, Name: j.Arch.String(), Target: j.PassTarget, Threads: j.Threads, Roots: j.roots(),
		IsWrapper: provide.IsWrapper, WholeProgram: j.Whole != nil, RefusesToInline: j.Whole.Refusals(),
		HasAllTargets:      j.Whole.HasAllTargets() && !j.Relocatable,
		HasMismatchedCalls: j.Indivisible,
		Closed:             !j.AllowUndefined && !hasCubins && !j.Emit.IsHost(),
		IsBitcode:          func(name string) bool { return modules()[name] != nil && modules()[name].Bitcode != nil },
		IsStandard:         func(name string) bool { return modules()[name] != nil && modules()[name].IsStandardLibrary() },
	}
	m.SharedZeros = make(map[string]bool, len(j.SharedZeros))
	for _, d := range j.SharedZeros {
		m.SharedZeros[d.Output] = true
	}
	// It is to be linked with others, by nvlink now or by anything later.
	isExported := func(s *ptxir.Symbol) bool { return s.Kind == ptxir.Function && s.Defined && s.Linkage != ptxir.Private }
	err := j.Passes.Link(m, j.AllowUndefined || hasCubins || slices.ContainsFunc(j.ptx.Symbols, isExported))
	j.callsLeft = m.CallsLeft
	return err
}

// Kernels returns the names to launch, sorted. Only the PTX shows those of module assembly.
func (c Code) Kernels(graph *resolve.Graph) []string {
	names := graph.Kernels()
	if c.Module != nil && graph.Assembly != "" {
		for _, s := range c.Module.Symbols {
			if s.Kind == ptxir.Kernel && s.Defined {
				names = append(names, s.Name)
			}
		}
		slices.Sort(names)
	}
	return slices.Compact(names)
}

// compiledName is what errors call the PTX that LLVM made.
const compiledName = "the compiled bitcode"

func isCompiled(origin string) bool { return strings.HasPrefix(origin, compiledName) }

// roots returns the names to keep besides the kernels.
func (j *joiner) roots() []string {
	roots := slices.Concat(j.UsedByMachineCode(), slices.Sorted(maps.Keys(j.InAssembly)))
	for _, d := range j.Live {
		// PTX that stands in for the objects' own defines what they import, as the machine code does.
		isImported := j.Emit.IsHost() && j.Arch.Virtual && d.UsedByName && d.Kind == input.Function && d.Module.Bitcode != nil
		if (d.Root || isImported) && !d.IsList() && (d.Module.IsIR() || d.Module.PTX != nil) {
			roots = append(roots, d.Output)
		}
	}
	return roots
}

func (j *joiner) join(inputs []ptxir.Input) (err error) {
	if inputs, err = j.adaptPairs(inputs); err != nil {
		return err
	}
	j.ptx, err = ptxir.Link(inputs, ptxir.LinkOptions{
		Target:         j.Arch.Real().String(),
		AllowUndefined: func(string) bool { return true }, // resolution knows more about them
		Roots:          j.roots(),
		Unlaunched:     j.Unlaunched.Kernels,
		Hide:           func(string) bool { return true },
		Order:          j.sourceOrder(),
	})
	if err != nil {
		return j.explainPTXErrors(err)
	}
	return nil
}

// sourceOrder puts what LLVM made in the order of its modules, however it was
// split. LLVM's own order of variables follows their addresses in its memory.
func (j *joiner) sourceOrder() func(a, b *ptxir.Symbol) int {
	modules := make(map[*input.Module]int, len(j.Linked))
	for i, m := range j.Linked {
		modules[m] = i + 1
	}
	ranks := make(map[string]int, len(j.Live))
	for _, d := range j.Live {
		ranks[d.Output] = modules[d.Module]<<32 | d.Source
	}
	return func(a, b *ptxir.Symbol) int {
		switch compiledA, compiledB := isCompiled(a.Origin), isCompiled(b.Origin); {
		case compiledA && compiledB:
			return cmp.Or(cmp.Compare(ranks[a.Name], ranks[b.Name]), cmp.Compare(a.Name, b.Name))
		case compiledA:
			return -1
		case compiledB:
			return 1
		}
		return 0
	}
}
