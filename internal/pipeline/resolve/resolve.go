// Package resolve is the third step of a link, and the first that is for one
// architecture. It picks the one definition of each name, and finds all that the
// roots reach. Only those are ever read, compiled or checked for undefined symbols.
package resolve

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/ptxlink/ptxlink/internal/diag"
	"github.com/ptxlink/ptxlink/internal/format/llvmir"
	"github.com/ptxlink/ptxlink/internal/pipeline/choose"
	"github.com/ptxlink/ptxlink/internal/pipeline/input"
	"github.com/ptxlink/ptxlink/internal/runtime/helper"
	"github.com/ptxlink/ptxlink/internal/target"
	"github.com/ptxlink/ptxlink/internal/tools/cuda"
)

// A Request says what to keep.
type Request struct {
	Target   choose.Target
	Emit     target.Format
	Optimize target.Level
	Debug    bool
	Floats   target.Floats

	Exports, Require            []string
	AllowUndefined, Relocatable bool
	// OnlyExports keeps no more for a later link than for a final one.
	OnlyExports bool
	// AllowMissingArch leaves out a source that has no code for the target, with a warning.
	AllowMissingArch bool
	// NvlinkArgs may say which kernels to keep.
	NvlinkArgs []string
	// WholeProgram takes a source's PTX in place of its machine code.
	WholeProgram bool
	// Passes is called once the roots are known.
	Passes  func(*Editor) Passes
	Threads int
	// Guard runs a function that reads the inputs, on whatever goroutine.
	Guard func(func() error) error
	// DryRun is set if nothing will be compiled, so that no use can be optimised away.
	DryRun bool

	Providers Providers
	// Toolkit says what the driver supplies. NoLibdevice only improves errors.
	Toolkit     cuda.Finder
	NoLibdevice bool
}

// Providers define names that the inputs lack. Each returns nil if it has nothing.
type Providers struct {
	Libdevice func() (*input.Module, error)
	Runtime   func() (*input.Source, error)
	Wrappers  func(ctx context.Context, t choose.Target, names []string) (*input.Module, error)
}

// Bodies holds the code of each live definition of bitcode. It is most of a large
// link's memory, and is kept apart from the Graph so that it can go once it is compiled.
type Bodies map[*Definition]*llvmir.Definition

// A resolver builds a Graph.
type resolver struct {
	Request
	*Graph
	set *input.Set
	log *diag.Log

	defined  map[Place]*Definition
	optional []reference             // weak references that nothing linked yet defines
	arrived  []*input.Module         // members that have been linked, whose kept symbols are yet to be reached
	scanned  int                     // how many of Live have had their uses followed
	ahead    map[*Definition]reading // see readAhead

	options  map[Place]*options
	optioned []Place // its keys, in order

	addedBuiltins []*input.Module
	passes        Passes
	reader        func(Place, *llvmir.Definition)
}

// Resolve returns the program that the inputs make for one architecture. If the
// error is a [*choose.Raise], it must be called again. With other errors the
// Graph may be whole all the same, and can then be explained.
func Resolve(ctx context.Context, set *input.Set, request Request, log *diag.Log) (*Graph, Bodies, error) {
	g := &Graph{
		Arch: request.Target.Arch, isLinked: map[*input.Module]bool{}, externs: map[string]*Definition{},
		targets: map[Place]*Definition{}, replacements: map[string]*Definition{},
	}
	g.advisor = &advisor{Request: request, Graph: g, set: set}
	r := &resolver{Request: request, Graph: g, set: set, log: log, defined: map[Place]*Definition{}, options: map[Place]*options{}, ahead: map[*Definition]reading{}}
	var err error
	if g.Modules, err = r.selectModules(); err != nil {
		return nil, nil, err
	}
	g.table = newSymbolTable(g.Modules)

	optionsErr := r.gatherOptions()
	rootsErr := r.reachRoots()
	r.gatherAssembly()
	g.DebugInfo = r.debugInfo()
	r.passes = r.Passes(&Editor{Graph: g, Floats: r.Floats, Log: log, ctx: ctx, resolver: r})
	r.reader = r.passes.NewReader()
	if err := r.follow(ctx); err != nil {
		return nil, nil, err
	}
	r.forgetLaunched()
	if err := cmp.Or(r.suitClusters(), r.suitLibraries()); err != nil {
		return nil, nil, err
	}
	if err := r.addWrappers(ctx); err != nil {
		return nil, nil, err
	}
	if err := r.passes.Resolved(); err != nil {
		return nil, nil, err
	}
	log.Say(fmt.Sprintf("%s: %d definitions reached, in %d modules", g.Arch, len(g.Live), len(g.Linked)))
	r.warnOfUnmerged()

	c := &checker{Graph: g, defined: r.defined, emit: r.Emit, log: log}
	c.moveTables()
	c.findCycles()
	sharedErr := c.findSharedValues(r.Relocatable || r.AllowUndefined)
	c.nameOutputs()
	g.advisor.askToolkit(ctx)
	err = errors.Join(optionsErr, rootsErr, c.checkMarkers(), c.checkDuplicates(), c.checkKernelNames(), c.checkDeclarations(), c.checkVariables(), sharedErr, c.checkAligned())
	if err != nil || !g.advisor.canDeferUndefined() {
		err = errors.Join(err, g.ReportUndefined(g.Missing()))
	}
	// From here on, nothing changes the Graph.
	return g, g.takeBodies(), err
}

// debugInfo keeps only line numbers in optimised code. Anything more marks the
// PTX "debug", which turns ptxas's optimiser off.
func (r *resolver) debugInfo() llvmir.Debug {
	switch {
	case !r.Debug || !slices.ContainsFunc(r.Live, func(d *Definition) bool { return d.Module.Bitcode != nil && d.Module.Bitcode.HasDebugInfo(d.Source) }):
		return llvmir.NoDebug
	case r.Optimize == target.O0 || r.Emit.IsIR():
		return llvmir.FullDebug
	}
	return llvmir.LinesOnly
}

// suitLibraries asks to raise an architecture that no one chose to that of the
// PTX which libraries brought, so that their users need no flag.
func (r *resolver) suitLibraries() (err error) {
	if r.Target.Named || r.Target.Asked || r.Arch != target.Baseline {
		return nil
	}
	highest := r.Arch
	for _, m := range r.Linked {
		if arch, ok := target.ScanArch(m.Arch()); ok && m.PTX != nil && arch.Compare(highest) > 0 {
			highest, err = arch, &choose.Raise{To: arch, Why: "which " + m.Short() + " needs"}
		}
	}
	return err
}

// reach makes a definition live, for bitcode to use.
func (r *resolver) reach(at Place, from *Definition) *Definition {
	if d, ok := r.defined[at]; ok {
		return d
	} else if at.isAlias() {
		return r.reachAlias(at, from, false)
	}
	return r.define(at, from)
}

// reachByName makes a definition live, for something that knows only its name.
func (r *resolver) reachByName(at Place, from *Definition) *Definition {
	if at.isAlias() {
		return r.reachAlias(at, from, true)
	}
	return r.reach(at, from)
}

func (r *resolver) define(at Place, from *Definition) *Definition {
	d := &Definition{Place: at, Source: at.Index, Name: at.Symbol().Name, Kind: at.Symbol().Kind, Parent: from, options: r.options[at]}
	r.defined[at] = d
	r.Live = append(r.Live, d)
	if m := at.Module; !r.isLinked[m] {
		r.isLinked[m] = true
		r.Linked = append(r.Linked, m)
		if m.Lazy {
			r.arrived = append(r.arrived, m)
		}
	}
	return d
}

// follow reaches everything that the live definitions use, breadth first, so
// that each one's parents are a shortest chain to a root.
func (r *resolver) follow(ctx context.Context) error {
	for more := true; more; more = r.scanned < len(r.Live) {
		for ; r.scanned < len(r.Live); r.scanned++ {
			for ; len(r.arrived) > 0; r.arrived = r.arrived[1:] {
				for _, at := range r.keptBy(r.arrived[0]) {
					r.reachByName(at, nil).Root = true
				}
			}
			if err := cmp.Or(ctx.Err(), r.scan(r.Live[r.scanned])); err != nil {
				return err
			}
		}
		// A weak reference links no member, but sees one that is linked anyway.
		optional := r.optional
		r.optional = nil
		for _, ref := range optional {
			if err := r.use(ref); err != nil {
				return err
			}
		}
	}
	return nil
}

// dropUnreached removes the definitions that have lost all their users, and finds the others' parents again.
func (r *resolver) dropUnreached() {
	reached := make(map[*Definition]bool, len(r.Live))
	// A root that has a parent is one that assembly names. It keeps that, and so cannot be its parent's.
	for _, adopts := range [...]bool{true, false} {
		work := slices.DeleteFunc(slices.Clone(r.Live), func(d *Definition) bool { return !d.Root || adopts && d.Parent != nil })
		for _, root := range work {
			reached[root] = true
		}
		for ; len(work) > 0; work = work[1:] {
			for _, d := range work[0].Uses {
				if reached[d] {
					continue
				}
				if reached[d], work = true, append(work, d); adopts {
					d.Parent = work[0]
				}
			}
		}
	}
	r.Live = slices.DeleteFunc(r.Live, func(d *Definition) bool { return !reached[d] })
	r.scanned = len(r.Live)
}

func (r *resolver) scan(d *Definition) error {
	if d.Module.Bitcode == nil {
		for _, index := range d.Symbol().Uses {
			if err := r.use(reference{from: d, index: index, called: d.Module.IsIR(), taken: !d.Module.IsIR()}); err != nil {
				return err
			}
		}
		return nil
	}
	if err := r.read(d); err != nil {
		return unreadable(d, err)
	}
	if d.IsList() && d.Module.Options != nil {
		d.code.Unlist(func(global int) bool { return d.Module.Symbols[global].IsOptions })
	}
	for _, ref := range d.code.Globals {
		if err := r.use(reference{d, ref.Global, ref.Called, ref.Taken}); err != nil {
			return err
		}
	}
	for _, need := range d.code.Needs {
		target, err := r.replacement(need.Name, d)
		if err != nil {
			return err
		} else if target != nil {
			d.link(target, reference{called: !helper.IsPanic(need.Name)})
		}
	}
	for _, assembly := range d.code.Assembly {
		r.keepNamedIn(assembly, d)
	}
	return nil
}
