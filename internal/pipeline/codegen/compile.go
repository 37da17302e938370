// Package codegen is the fifth step of a link. It cuts each part out of the
// bitcode, repairs it, and has LLVM merge, optimise and compile it.
package codegen

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/ptxlink/ptxlink/internal/diag"
	"github.com/ptxlink/ptxlink/internal/format/isa"
	"github.com/ptxlink/ptxlink/internal/format/llvmir"
	"github.com/ptxlink/ptxlink/internal/pipeline/input"
	"github.com/ptxlink/ptxlink/internal/pipeline/plan"
	"github.com/ptxlink/ptxlink/internal/pipeline/repair"
	"github.com/ptxlink/ptxlink/internal/pipeline/resolve"
	"github.com/ptxlink/ptxlink/internal/target"
	"github.com/ptxlink/ptxlink/internal/tools/cache"
	"github.com/ptxlink/ptxlink/internal/tools/llvm"
	"github.com/ptxlink/ptxlink/internal/tools/tool"
	"github.com/ptxlink/ptxlink/ptx"
)

// A Request says how to compile.
type Request struct {
	Emit     target.Format
	Optimize target.Level
	// Features are LLVM's target features, such as "+ptx80".
	Features []string
	Threads  int
	Engines  *Engines
	Cache    *cache.Store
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
	repairs  repair.Target
	cut      llvmir.Cut                           // what all cuts have in common
	code     resolve.Bodies                       // repaired
	declared map[*resolve.Definition]*llvmir.Type // the type with which to declare each variable

	sharesTypes bool
}

// Compile returns what LLVM makes of each part, or nothing if the program has no bitcode.
func Compile(ctx context.Context, graph *resolve.Graph, bodies resolve.Bodies, parts []*plan.Part, request Request, log *diag.Log) ([]Part, error) {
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
	c.repairs = repair.Target{LLVM: major, SM: c.Arch.SM, Level: c.Optimize, Debug: c.DebugInfo, IR: c.Emit.IsIR(), Flushes: c.Flushes}
	c.cut = llvmir.Cut{Triple: llvm.MergeTriple, DataLayout: target.DataLayout(major), CPU: c.Arch.Real().String(), Debug: c.DebugInfo}
	repair.Configure(&c.cut)
	c.sharesTypes = canShareTypes(c.Linked)
	version, err := c.rewrite(bodies, parts)
	if err != nil {
		return nil, err
	}
	version = target.Newer(version, c.leastPTX())
	compiled, err := c.compileAll(ctx, parts, version)
	if isFailure(err) {
		compiled, err = c.findVersion(ctx, parts, version, err)
	}
	if err != nil {
		return nil, errors.Join(c.diagnose(ctx, parts, err), graph.ReportUndefined(graph.Missing()))
	}
	bulk, err := c.printBulk(c.archPTX())
	return append(compiled, bulk...), err
}

// A Part is what LLVM made of one part.
type Part struct {
	IR     []byte // if that is the output
	Module *ptx.Module
	Needs  isa.Needs

	// made is the PTX, if the cache is to have it under key.
	made []byte
	key  cache.Key
}

func (c *compiler) runner() *tool.Runner { return c.Engines.request.Runner }

func isFailure(err error) bool {
	_, ok := errors.AsType[*llvm.Failure](err)
	return ok
}

// compileAll compiles every part for one version of PTX.
func (c *compiler) compileAll(ctx context.Context, parts []*plan.Part, version target.PTX) ([]Part, error) {
	c.cut.Features, c.repairs.PTX = c.features(version), version
	results, errs := make([]Part, len(parts)), make([]error, len(parts))
	var group errgroup.Group
	group.SetLimit(c.Threads + 1) // one is cut while the others run
	c.tools = c.identity(parts)
	done := c.log.Expect("compiling", len(parts))
	for _, i := range heaviestFirst(parts) {
		group.Go(func() error {
			defer done()
			errs[i] = c.Guard(func() (err error) {
				results[i], err = c.compilePart(ctx, fmt.Sprintf("%s.part%d", c.Arch, i), parts[i])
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
	c.keep(results)
	return results, nil
}

// heaviestFirst returns the order in which to start parts, so that they end together.
func heaviestFirst(parts []*plan.Part) []int {
	order := make([]int, len(parts))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return parts[b].Weight - parts[a].Weight })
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

func (c *compiler) compilePart(ctx context.Context, name string, part *plan.Part) (out Part, err error) {
	job := &llvm.Job{Name: name, CPU: c.cut.CPU, Features: c.cut.Features, Output: llvm.PTX}
	passes := plan.PassesFor(part.Treatment, c.Optimize, c.engine.Version)
	job.Passes, job.GenericPasses, job.CodeGenLevel = passes.Pipeline, passes.Generic, passes.CodeGenLevel
	c.log.Say(fmt.Sprintf("%s: %s, %d definitions from %s, weight %d", name, part.Treatment, len(part.Definitions), part.First(), part.Weight))
	var names *glossary
	if c.DebugInfo == llvmir.FullDebug && !c.Emit.IsIR() {
		names, job.SharesTypes = newGlossary(part, c.sharesTypes), c.sharesTypes
	}
	for _, d := range part.Definitions {
		if part.Roles[d] != plan.Private {
			job.Keep = append(job.Keep, names.symbol(d))
		}
	}
	if job.Modules, err = c.cutPart(part, names); err != nil {
		return out, err
	}
	data, cached := c.lookUp(job, names, part, &out)
	if cached {
		c.log.Say(name + ": found in the cache")
	} else {
		c.Engines.request.Permits <- struct{}{}
		data, err = c.runPart(ctx, job)
		<-c.Engines.request.Permits
		if failure, ok := errors.AsType[*llvm.Failure](err); ok && names != nil {
			names.explain(failure)
		}
		if err != nil || c.Emit.IsIR() || c.runner().DryRun {
			return Part{IR: data}, err
		}
		if data, err = c.finish(data, names); err != nil {
			return out, err
		} else if c.tools != "" {
			out.made = data
		}
	}
	var scanning sync.WaitGroup
	scanning.Go(func() { out.Needs = isa.Scan(data) })
	module, err := ptx.Parse(data)
	if scanning.Wait(); err != nil {
		return out, &diag.Error{
			Message: "LLVM made PTX that cannot be read: " + err.Error(),
			Help:    "check the inline assembly in the inputs; --save-temps keeps the PTX",
		}
	}
	out.Module = module
	return out, nil
}

// finish makes LLVM's PTX into what is cached and joined.
func (c *compiler) finish(data []byte, names *glossary) ([]byte, error) {
	defer c.log.Job("finish")()
	if names == nil {
		return repair.Print(data, c.repairs), nil
	}
	code, sections := cutSections(data)
	finished, err := names.finish(repair.Print(code, c.repairs), sections)
	if err != nil {
		return nil, &diag.Error{Message: "LLVM made debug information that cannot be read: " + err.Error(), Help: "upgrade ptxlink, or link without --debug"}
	}
	return finished, nil
}

// runPart stops between the optimiser and code generation, for the repairs that belong there.
func (c *compiler) runPart(ctx context.Context, job *llvm.Job) ([]byte, error) {
	if c.Emit.IsIR() {
		job.Output = llvm.Output(c.Emit)
	}
	if job.Passes == "" || c.Emit.IsIR() || c.runner().DryRun {
		return c.run(ctx, job)
	}
	optimise := *job
	optimise.Output = llvm.Bitcode
	optimised, err := c.run(ctx, &optimise)
	if err != nil {
		return nil, err
	}
	mended, err := c.mendOptimised(optimised)
	if err != nil {
		return nil, err
	}
	emit := *job
	emit.Name, emit.Modules, emit.KeepAll, emit.Passes, emit.GenericPasses = job.Name+".optimised", [][]byte{mended}, true, "", ""
	emit.Verified = &mended[0] == &optimised[0]
	return c.run(ctx, &emit)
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
