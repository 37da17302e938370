// Package codegen is the fifth step of a link. It extracts each unit out of the
// bitcode, repairs it, and has LLVM merge, optimise and compile it.
package codegen

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/ptxlink/ptxlink/internal/diag"
	"github.com/ptxlink/ptxlink/internal/format/llvmir"
	"github.com/ptxlink/ptxlink/internal/format/ptxir"
	"github.com/ptxlink/ptxlink/internal/passes"
	"github.com/ptxlink/ptxlink/internal/passes/pass"
	"github.com/ptxlink/ptxlink/internal/pipeline/input"
	"github.com/ptxlink/ptxlink/internal/pipeline/plan"
	"github.com/ptxlink/ptxlink/internal/pipeline/resolve"
	"github.com/ptxlink/ptxlink/internal/target"
	"github.com/ptxlink/ptxlink/internal/tools/cache"
	"github.com/ptxlink/ptxlink/internal/tools/llvm"
	"github.com/ptxlink/ptxlink/internal/tools/tool"
)

// A Request says how to compile.
type Request struct {
	Emit     target.Format
	Optimize target.Level
	// Features are LLVM's target features, such as "+ptx80".
	Features []string
	Passes   passes.Set
	// Ptxas is as in a [pass.Target].
	Ptxas   int
	Threads int
	Engines *Engines
	Cache   *cache.Store
	// Guard runs a function that reads the inputs, on whatever goroutine.
	Guard func(func() error) error
}

// A compiler turns a program's bitcode into PTX, or into the IR asked for.
type compiler struct {
	Request
	*resolve.Graph
	log *diag.Log

	engine   *llvm.Engine
	versions []target.PTX // those that the engine knows
	tools    string       // see identity
	target   pass.Target
	forwards map[string]string
	extract  llvmir.Extract                       // what all extracts have in common
	code     resolve.Bodies                       // repaired
	declared map[*resolve.Definition]*llvmir.Type // the type with which to declare each variable

	sharesTypes bool
}

// Compile returns what LLVM makes of each unit, or nothing if the program has no bitcode.
func Compile(ctx context.Context, graph *resolve.Graph, bodies resolve.Bodies, units []*plan.Unit, request Request, log *diag.Log) ([]Unit, error) {
	c := &compiler{Request: request, Graph: graph, log: log}
	newest := c.newestBitcode()
	err := c.checkEmitsIR()
	if newest == nil || err != nil {
		return nil, err
	}
	if c.engine, err = c.Engines.get(newest); err != nil {
		return nil, err
	}
	major := c.engine.Version
	c.versions = target.PTXOf(major)
	c.target = pass.Target{LLVM: major, Ptxas: c.Ptxas, SM: c.Arch.SM, Level: c.Optimize, Debug: c.DebugInfo, IR: c.Emit.IsIR(), Flushes: c.Flushes, HasOptNone: c.HasOptNone}
	c.extract = llvmir.Extract{Triple: llvm.MergeTriple, DataLayout: target.DataLayout(major), CPU: target.CPUFor(major, c.Arch).String(), Debug: c.DebugInfo, NoChecksums: !c.Emit.IsIR()}
	c.Passes.Configure(&c.extract, c.target)
	c.sharesTypes = canShareTypes(c.Linked)
	version, err := c.rewrite(bodies, units)
	if err != nil {
		return nil, err
	}
	c.forwards, version = c.findForwards(), target.Newer(version, c.leastPTX())
	compiled, err := c.compileAll(ctx, units, version)
	if isFailure(err) {
		compiled, err = c.findVersion(ctx, units, version, err)
	}
	if err != nil {
		return nil, errors.Join(c.diagnose(ctx, units, err), graph.ReportUndefined(graph.Missing()))
	}
	bulk, err := c.printBulk(c.archPTX())
	return append(compiled, bulk...), err
}

// A Unit is what LLVM made of one unit.
type Unit struct {
	IR     []byte // if that is the output
	Module *ptxir.Module

	// made is the PTX, if the cache is to have it under key.
	made []byte
	key  cache.Key
}

func (c *compiler) runner() *tool.Runner { return c.Engines.request.Runner }

// isFailure reports whether LLVM has refused a job, as it would again.
func isFailure(err error) bool {
	failure, ok := errors.AsType[*llvm.Failure](err)
	return ok && !failure.MachineFault
}

// compileAll compiles every unit for one version of PTX.
func (c *compiler) compileAll(ctx context.Context, units []*plan.Unit, version target.PTX) ([]Unit, error) {
	c.extract.Features, c.target.PTX = c.features(version), version
	usesLibrary := c.engine.UsesLibrary()
	c.tools = c.identity(ctx, units)
	results, errs := c.compileEach(ctx, units)
	if err := c.checkArch(errs); err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(errs, func(err error) bool { return err != nil }); i >= 0 {
		return nil, errs[i]
	}
	c.passOnWarnings()
	if c.engine.UsesLibrary() == usesLibrary { // else the keys name an LLVM that did not load
		c.keep(results)
	}
	return results, nil
}

// checkEmitsIR refuses to make LLVM IR out of code that is past that stage.
func (c *compiler) checkEmitsIR() error {
	i := slices.IndexFunc(c.Linked, func(m *input.Module) bool { return !m.IsIR() })
	if i < 0 || !c.Emit.IsIR() {
		return nil
	}
	return &diag.Error{
		Message: fmt.Sprintf("%s: PTX and machine code cannot be linked into LLVM IR", c.Linked[i].Origin),
		Help:    "use --emit ptx, or leave that input out and add --allow-undefined",
	}
}

// newestBitcode returns the module that needs the newest LLVM, or nil if LLVM has nothing to do.
func (c *compiler) newestBitcode() (newest *input.Module) {
	candidates := c.Linked
	if len(candidates) == 0 || c.Assembly != "" && !slices.ContainsFunc(candidates, (*input.Module).IsIR) {
		candidates = c.Modules // LLVM writes the empty module too
	}
	for _, m := range candidates {
		if m.Bitcode != nil && (newest == nil || m.Bitcode.LLVMVersion() > newest.Bitcode.LLVMVersion()) {
			newest = m
		}
	}
	return newest
}
