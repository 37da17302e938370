// Package codegen is the fifth step of a link. It extracts each unit out of the
// bitcode, repairs it, and has LLVM merge, optimise and compile it.
package codegen

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/ptxlink/ptxlink/internal/diag"
	"github.com/ptxlink/ptxlink/internal/format/dwarf"
	"github.com/ptxlink/ptxlink/internal/format/llvmir"
	"github.com/ptxlink/ptxlink/internal/format/ptxir"
	"github.com/ptxlink/ptxlink/internal/passes"
	"github.com/ptxlink/ptxlink/internal/passes/pass"
	"github.com/ptxlink/ptxlink/internal/pipeline/input"
	"github.com/ptxlink/ptxlink/internal/pipeline/plan"
	"github.com/ptxlink/ptxlink/internal/pipeline/resolve"
	"github.com/ptxlink/ptxlink/internal/runtime/provide"
	"github.com/ptxlink/ptxlink/internal/support/runs"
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
	results, errs := make([]Unit, len(units)), make([]error, len(units))
	var group errgroup.Group
	group.SetLimit(c.Threads + 1) // one is extract while the others run
	usesLibrary := c.engine.UsesLibrary()
	c.tools = c.identity(ctx, units)
	done := c.log.Expect("compiling", len(units))
	for _, i := range heaviestFirst(units) {
		group.Go(func() error {
			defer done()
			errs[i] = c.Guard(func() (err error) {
				results[i], err = c.compileUnit(ctx, fmt.Sprintf("%s.unit%d", c.Arch, i), units[i])
				return err
			})
			return nil
		})
	}
	_ = group.Wait()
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

// heaviestFirst returns the order in which to start units, so that they end together.
func heaviestFirst(units []*plan.Unit) []int {
	order := make([]int, len(units))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return units[b].Weight - units[a].Weight })
	return order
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

func (c *compiler) compileUnit(ctx context.Context, name string, unit *plan.Unit) (out Unit, err error) {
	job := &llvm.Job{Name: name, CPU: c.extract.CPU, Features: c.extract.Features, Output: llvm.PTX}
	pipeline := unit.Passes(c.Optimize, c.engine.Version)
	job.Passes, job.GenericPasses, job.CodeGenLevel = pipeline.Pipeline, pipeline.Generic, pipeline.CodeGenLevel
	c.log.Say(fmt.Sprintf("%s: %s, %d definitions from %s, weight %d", name, unit.OptLevel, len(unit.Definitions), unit.First(), unit.Weight))
	var names *dwarf.NameTable
	if c.DebugInfo == llvmir.FullDebug && !c.Emit.IsIR() {
		const namesEach = 8 // about as many as Rust has
		names, job.SharesTypes = dwarf.NewNameTable(namesEach*len(unit.Definitions), c.sharesTypes), c.sharesTypes
	}
	for _, d := range unit.Definitions {
		if unit.Roles[d] != plan.Private {
			job.Keep = append(job.Keep, d.Output)
		}
	}
	if job.Modules, err = c.extractUnit(unit, names); err != nil {
		return out, err
	}
	made := passes.Unit{Module: pass.Module{
		Name: name, Target: c.target, Forwards: c.forwards, IsWrapper: provide.IsWrapper, WholeProgram: c.Whole != nil,
		Number: strconv.FormatUint(1e5+runs.Hash(unit.Name())%9e5, 10),
	}}
	var cached bool
	if made.Text, cached = c.lookUp(job, names, unit, &out); cached {
		c.log.Say(name + ": found in the cache")
		out.Module, err = passes.Restore(made)
		return out, explainPTX(err)
	}
	c.Engines.request.Permits <- struct{}{}
	made.Text, err = c.runUnit(ctx, job)
	<-c.Engines.request.Permits
	if err != nil || c.Emit.IsIR() || c.runner().DryRun {
		return Unit{IR: made.Text}, err
	}
	defer c.log.Job("PTX passes")()
	if out.Module, err = c.Passes.Emit(made); err != nil {
		return out, explainPTX(err)
	}
	if names != nil {
		err = addNameTable(out.Module, names)
	}
	if err == nil && out.key != (cache.Key{}) {
		out.made = out.Module.Bytes()
	}
	return out, err
}

func explainPTX(err error) error {
	if err == nil {
		return nil
	} else if _, isSyntax := errors.AsType[*ptxir.SyntaxError](err); isSyntax {
		return &diag.Error{Message: "LLVM made PTX that cannot be read: " + err.Error(), Help: "check the inline assembly in the inputs; --save-temps keeps the PTX"}
	}
	return passes.Explain(err)
}

// runUnit stops between the optimiser and code generation, for the passes that belong there.
func (c *compiler) runUnit(ctx context.Context, job *llvm.Job) ([]byte, error) {
	if err := c.dump(ctx, job, pass.Source, pass.Reading, pass.Resolved, pass.Binding, pass.BeforeOptimiser); err != nil {
		return nil, err
	}
	if c.Emit.IsIR() {
		job.Output = llvm.Output(c.Emit)
		return c.run(ctx, job)
	}
	if job.Passes != "" && !c.runner().DryRun {
		optimise := *job
		optimise.Output = llvm.Bitcode
		optimised, err := c.run(ctx, &optimise)
		if err != nil {
			return nil, err
		}
		rewritten, err := c.rewriteOptimised(optimised)
		if err != nil {
			return nil, err
		}
		job = new(*job)
		job.Name, job.Modules, job.KeepAll, job.Passes, job.GenericPasses = job.Name+".optimised", [][]byte{rewritten}, true, "", ""
		job.Verified = &rewritten[0] == &optimised[0]
	}
	if err := c.dump(ctx, job, pass.AfterOptimiser); err != nil {
		return nil, err
	}
	return c.run(ctx, job)
}

// dump shows a job's input, if that is wanted after a pass of some stages.
func (c *compiler) dump(ctx context.Context, job *llvm.Job, stages ...pass.Stage) error {
	return c.Passes.DumpLLVM(c.target, job.Name, func() ([]byte, error) {
		result, err := c.engine.Run(ctx, &llvm.Job{Name: job.Name + ".dump", CPU: job.CPU, Modules: job.Modules, KeepAll: true, Output: llvm.Text})
		if err != nil {
			return nil, err
		}
		return result.Data, nil
	}, stages...)
}

// run leaves the library engine's input and output where the tools leave theirs.
func (c *compiler) run(ctx context.Context, job *llvm.Job) ([]byte, error) {
	saves := c.runner().KeepDir != "" && c.engine.UsesLibrary()
	if saves {
		if _, err := job.WriteModules(c.runner()); err != nil {
			return nil, err
		}
	}
	result, err := c.engine.Run(ctx, job)
	if err != nil {
		return nil, err
	}
	if c.log.Add(result.Steps...); saves {
		_, err = c.runner().WriteFile(job.Name+"."+string(job.Output), result.Data)
	}
	return result.Data, err
}

func (c *compiler) passOnWarnings() {
	for _, line := range slices.Sorted(strings.Lines(c.engine.Warnings())) {
		if line = strings.TrimSpace(line); line != "" {
			c.log.Warn(&diag.Error{Message: "LLVM: " + strings.TrimPrefix(line, "warning: ")})
		}
	}
}
