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
	"github.com/ptxlink/ptxlink/internal/pipeline/choose"
	"github.com/ptxlink/ptxlink/internal/pipeline/codegen"
	"github.com/ptxlink/ptxlink/internal/pipeline/input"
	"github.com/ptxlink/ptxlink/internal/pipeline/repair"
	"github.com/ptxlink/ptxlink/internal/pipeline/resolve"
	"github.com/ptxlink/ptxlink/internal/target"
	"github.com/ptxlink/ptxlink/ptx"
)

// A Request says what the module is for.
type Request struct {
	Target         choose.Target
	Emit           target.Format
	AllowUndefined bool
	// WholeProgram inlines the calls between inputs that LLVM could not.
	WholeProgram bool
	DryRun       bool
	Threads      int
}

// Code is a program as text. It is empty in a dry run, and if all of the program is machine code.
type Code struct {
	Text []byte
	// Module is nil if Text is LLVM IR.
	Module *ptx.Module

	calls func() *callGraph
}

// Taken returns the functions whose addresses are taken.
func (c Code) Taken() (functions []*ptx.Symbol) {
	g := c.calls()
	for _, s := range g.Symbols {
		if len(g.nodes[s].takers) > 0 {
			functions = append(functions, s)
		}
	}
	return functions
}

type joiner struct {
	Request
	*resolve.Graph
	compiled []codegen.Part
	ptx      *ptx.Module
	calls    *callGraph // nil until it is needed
	log      *diag.Log
}

// Join links the parts with the PTX inputs, and inlines the wrappers.
func Join(graph *resolve.Graph, compiled []codegen.Part, request Request, log *diag.Log) (Code, error) {
	switch {
	case request.DryRun:
		return Code{}, nil
	case request.Emit.IsIR() && len(compiled) == 0:
		return Code{}, &diag.Error{Message: "the inputs hold no bitcode to make LLVM IR from", Help: "use --emit ptx"}
	case request.Emit.IsIR():
		return Code{Text: compiled[0].IR}, nil
	}
	var inputs []ptx.Input
	for i, part := range compiled {
		shareAssembly(graph, part.Module)
		inputs = append(inputs, ptx.Input{Name: fmt.Sprint(compiledName, ", part ", i), Module: part.Module})
	}
	for _, m := range graph.Linked {
		if m.PTX != nil {
			inputs = append(inputs, ptx.Input{Name: m.String(), Module: m.PTX, Discard: graph.Losers(m)})
		}
	}
	if len(inputs) == 0 && len(graph.Linked)+len(graph.MachineModules()) > 0 {
		return Code{}, nil
	} else if len(inputs) == 0 { // a device link of nothing still registers a fatbin
		empty, err := ptx.Parse(fmt.Appendf(nil, ".version %s\n.target sm_30\n.address_size 64\n", target.Newer(target.PTX{Major: 6}, graph.Arch.MinPTX())))
		if err != nil {
			return Code{}, err
		}
		inputs = append(inputs, ptx.Input{Name: compiledName, Module: empty})
	}
	j := &joiner{Request: request, Graph: graph, compiled: compiled, log: log}
	if err := j.join(inputs); err != nil {
		return Code{}, errors.Join(err, graph.ReportUndefined(graph.Missing()))
	}
	if err := errors.Join(j.checkStillUndefined(), j.suitHeader(), j.checkLimits()); err != nil {
		return Code{}, err
	}
	if err := j.mendInlined(); err != nil {
		return Code{}, err
	}
	printed, text := j.ptx, sync.OnceValue(j.ptx.Bytes)
	if printed.Debug {
		go text() // it is large, and what follows leaves it as it is
	}
	if err := j.followCalls(); err != nil {
		return Code{}, err
	}
	if err := j.mendRecursion(); err != nil {
		return Code{}, err
	}
	if j.ptx != printed {
		text = j.ptx.Bytes
	}
	return Code{Text: text(), Module: j.ptx, calls: sync.OnceValue(j.callGraph)}, nil
}

func (j *joiner) callGraph() *callGraph {
	if j.calls == nil {
		j.calls, _ = newCallGraph(j.ptx)
	}
	return j.calls
}

// shareAssembly lets other parts use what module assembly defines, and may keep private, in one of them.
func shareAssembly(graph *resolve.Graph, part *ptx.Module) {
	if graph.Assembly == "" {
		return
	}
	for _, d := range graph.Externs {
		if s := part.Lookup(d.Output); s != nil && s.Defined && s.Linkage == ptx.Private && graph.InAssembly[d.Output] && (s.Space != ".shared" || s.DataSize > 0) {
			s.Linkage = ptx.Visible
		}
	}
}

// followCalls keeps kernels from paying for each other's function pointers, and warns of deep stacks.
func (j *joiner) followCalls() error {
	if len(j.compiled) == 0 || !callsAny(j.ptx) {
		return nil
	}
	calls, whole := newCallGraph(j.ptx)
	// Code that is not here could call through a pointer too, and a debugger should see one copy of each function.
	closed := whole && !j.AllowUndefined && !j.ptx.Debug && len(j.MachineModules()) == 0 && !j.Emit.IsHost()
	if closed && len(calls.targets) > 0 && len(calls.kernels) > 1 {
		own := make(map[string]bool, len(j.Live))
		for _, d := range j.Live {
			own[d.Output] = d.Module.Bitcode != nil
		}
		if text := isolate(calls, j.Arch.SM, func(name string) bool { return own[name] }); text != nil {
			if err := j.relink(text); err != nil {
				return &diag.Error{Message: "cannot give kernels their own copies of functions: " + err.Error(), Help: "this is a fault in ptxlink; --allow-undefined avoids it"}
			}
			calls, _ = newCallGraph(j.ptx)
		}
	}
	j.calls = calls
	j.warnOfStacks(calls)
	return nil
}

// mendRecursion prepares a module that is to be linked with others, by nvlink now or by anything later.
func (j *joiner) mendRecursion() error {
	isExported := func(s *ptx.Symbol) bool { return s.Kind == ptx.Function && s.Defined && s.Linkage != ptx.Private }
	isLinked := j.AllowUndefined || len(j.MachineModules()) > 0 || slices.ContainsFunc(j.ptx.Symbols, isExported)
	if !isLinked || j.ptx.Debug || !slices.ContainsFunc(j.ptx.Symbols, repair.MayCallItself) {
		return nil
	}
	if err := j.relink(repair.ForLinking(j.ptx.Bytes())); err != nil {
		return &diag.Error{Message: "cannot give a recursive function its twin: " + err.Error(), Help: "this is a fault in ptxlink; a debug build avoids it"}
	}
	j.calls = nil
	return nil
}

// relink takes the module from new text, without what is no longer used.
func (j *joiner) relink(text []byte) error {
	m, err := ptx.Parse(text)
	if err != nil {
		return err
	}
	options := j.linkOptions()
	options.Order, options.Inline, options.MinVersion = nil, nil, j.ptx.Version
	j.ptx, err = ptx.Link([]ptx.Input{{Name: compiledName, Module: m}}, options)
	return err
}

// Kernels returns the names to launch, sorted. Only the PTX shows those of module assembly.
func (c Code) Kernels(graph *resolve.Graph) []string {
	names := graph.Kernels()
	if c.Module != nil && graph.Assembly != "" {
		for _, s := range c.Module.Symbols {
			if s.Kind == ptx.Kernel && s.Defined {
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

func (j *joiner) linkOptions() ptx.LinkOptions {
	options := ptx.LinkOptions{
		Target:         j.Arch.Real().String(),
		AllowUndefined: func(string) bool { return true }, // resolution knows more about them
		Roots:          slices.Concat(j.UsedByMachineCode(), slices.Sorted(maps.Keys(j.InAssembly))),
		Inline:         j.inlined(),
		Threads:        j.Threads,
		Hide:           func(string) bool { return true },
		Order:          j.sourceOrder(),
	}
	for _, d := range j.Live {
		if d.Root && !d.IsList() && (d.Module.IsIR() || d.Module.PTX != nil) {
			options.Roots = append(options.Roots, d.Output)
		}
	}
	return options
}

func (j *joiner) join(inputs []ptx.Input) (err error) {
	if j.ptx, err = ptx.Link(inputs, j.linkOptions()); err != nil {
		return j.explainPTXErrors(err)
	}
	return nil
}

// sourceOrder puts what LLVM made in the order of its modules, however it was
// split. LLVM's own order of variables follows their addresses in its memory.
func (j *joiner) sourceOrder() func(a, b *ptx.Symbol) int {
	modules := make(map[*input.Module]int, len(j.Linked))
	for i, m := range j.Linked {
		modules[m] = i + 1
	}
	ranks := make(map[string]int, len(j.Live))
	for _, d := range j.Live {
		ranks[d.Output] = modules[d.Module]<<32 | d.Source
	}
	return func(a, b *ptx.Symbol) int {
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

// checkStillUndefined reports the undefined symbols that optimisation has not
// removed, and any that LLVM or inline assembly has brought in.
func (j *joiner) checkStillUndefined() error {
	if j.AllowUndefined || j.Unlisted {
		return nil
	}
	externs := map[string]*resolve.Definition{}
	for _, d := range j.Externs {
		externs[d.Output] = d
	}
	var missing []*resolve.Definition
	var errs []error
	for _, s := range j.ptx.Symbols {
		winner, defined := j.Winner(s.Name)
		switch d := externs[s.Name]; {
		case s.Defined || resolve.IsSupplied(s.Name) || defined && winner.Module.Machine != nil || d != nil && d.Supplied && !j.InAssembly[s.Name]:
		case d != nil:
			missing = append(missing, d)
		default:
			errs = append(errs, j.unforeseen(s))
		}
	}
	slices.SortFunc(missing, func(a, b *resolve.Definition) int { return a.Number - b.Number })
	return errors.Join(append(errs, j.ReportUndefined(missing))...)
}

// unforeseen reports an undefined symbol that the inputs' bitcode does not have.
func (j *joiner) unforeseen(s *ptx.Symbol) *diag.Error {
	e := &diag.Error{
		Message: "undefined symbol: " + s.Name,
		Help:    "LLVM calls it for an operation that the GPU lacks, such as one on f128 or a misaligned atomic; change that code",
	}
	if j.InAssembly[s.Name] {
		e.Help = "module assembly declares it; add the file that defines it"
	}
	for _, user := range j.ptx.Symbols {
		if slices.Contains(user.Refs, s.Name) {
			e.Notes = append(e.Notes, "used by  "+j.ByOutput(user.Name).String())
		}
	}
	e.Notes = diag.FirstFew(e.Notes)
	return e
}

func (j *joiner) explainPTXErrors(err error) error {
	errs := diag.Flatten(err)
	for i, err := range errs {
		var calls *ptx.MismatchError
		var unfit *ptx.TargetError
		switch {
		case errors.As(err, &calls) && !strings.Contains(calls.Declared, ".func ") && !strings.Contains(calls.Declared, ".entry "):
			errs[i] = resolve.Misdeclared(calls.Name, "as  "+calls.Declared+" "+j.whereUsed(calls), "as   "+calls.Defined+" in "+j.whereDefined(calls))
		case errors.As(err, &calls):
			errs[i] = resolve.Mismatch(calls.Name, calls.Declared+" "+j.whereUsed(calls), calls.Defined+" in "+j.whereDefined(calls))
		case errors.As(err, &unfit):
			errs[i] = &diag.Error{
				Message: fmt.Sprintf("%s: this PTX is for %s, and the link is for %s", unfit.Input, unfit.Have, unfit.Want),
				Help:    fmt.Sprintf("compile it for %s, or link with --arch %s (in Rust, -C target-cpu=%[2]s)", unfit.Want, unfit.Have),
			}
		default:
			errs[i] = diag.As(err)
		}
	}
	return errors.Join(errs...)
}

func (j *joiner) whereUsed(e *ptx.MismatchError) string {
	for _, user := range j.Live {
		if isCompiled(e.DeclaredIn) && user.Module.IsIR() && slices.ContainsFunc(user.Uses, func(d *resolve.Definition) bool { return d.Output == e.Name }) {
			return fmt.Sprintf("by %s (%s)", user, user.Module.Short())
		}
	}
	return "in " + e.DeclaredIn
}

func (j *joiner) whereDefined(e *ptx.MismatchError) string {
	if at, ok := j.Winner(e.Name); ok {
		return at.Module.Short()
	}
	return e.DefinedIn
}
