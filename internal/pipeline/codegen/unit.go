package codegen

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/ptxlink/ptxlink/internal/diag"
	"github.com/ptxlink/ptxlink/internal/format/dwarf"
	"github.com/ptxlink/ptxlink/internal/format/llvmir"
	"github.com/ptxlink/ptxlink/internal/format/ptxir"
	"github.com/ptxlink/ptxlink/internal/passes"
	"github.com/ptxlink/ptxlink/internal/passes/pass"
	"github.com/ptxlink/ptxlink/internal/pipeline/plan"
	"github.com/ptxlink/ptxlink/internal/runtime/provide"
	"github.com/ptxlink/ptxlink/internal/support/runs"
	"github.com/ptxlink/ptxlink/internal/tools/cache"
	"github.com/ptxlink/ptxlink/internal/tools/llvm"
)

// A task is a unit that has been extracted.
type task struct {
	job *llvm.Job
	tokens
	key cache.Key
	// ptx has its text if the cache had that.
	ptx passes.Unit
}

// compileEach gives LLVM each unit as soon as the cache is known to lack it, and parses the others meanwhile.
func (c *compiler) compileEach(ctx context.Context, units []*plan.Unit) ([]Unit, []error) {
	results, errs, done := make([]Unit, len(units)), make([]error, len(units)), c.log.Expect("compiling", len(units))
	order, tasks := urgentFirst(units), make([]chan *task, len(units))
	for i := range tasks {
		tasks[i] = make(chan *task, 1)
	}
	var work sync.WaitGroup
	var own errgroup.Group // the work that is not LLVM's
	own.SetLimit(c.Threads)
	work.Go(func() {
		for _, i := range order {
			own.Go(func() error {
				var t *task
				errs[i] = c.Guard(func() (err error) {
					t, err = c.prepare(fmt.Sprintf("%s.unit%d", c.Arch, i), units[i])
					return err
				})
				tasks[i] <- t
				return nil
			})
		}
	})
	var restores []func() error
	for _, i := range order {
		switch t := <-tasks[i]; {
		case t == nil:
			done()
		case t.ptx.Text != nil:
			t.job, restores = nil, append(restores, func() error {
				defer done()
				results[i], errs[i] = t.restore()
				return nil
			})
		default:
			c.Engines.request.Permits <- struct{}{} // which compile gives back
			work.Go(func() {
				defer done()
				errs[i] = c.Guard(func() (err error) {
					results[i], err = c.compile(ctx, t)
					return err
				})
			})
		}
	}
	for _, restore := range restores {
		own.Go(restore)
	}
	work.Wait()
	_ = own.Wait()
	return results, errs
}

// urgentFirst returns the order in which to start units. The heaviest come early, so that all end together.
// Before them come the few that an edit is likely to have changed.
func urgentFirst(units []*plan.Unit) []int {
	var edited, others []int
	for i, unit := range units {
		if unit.OptLevel == plan.CompileOnly && len(unit.Definitions) > 0 && unit.Definitions[0].InWorkspace {
			edited = append(edited, i)
		} else {
			others = append(others, i)
		}
	}
	heaviestFirst := func(a, b int) int { return units[b].Weight - units[a].Weight }
	slices.SortStableFunc(edited, heaviestFirst)
	slices.SortStableFunc(others, heaviestFirst)
	return append(edited, others...)
}

// restore parses the PTX that the cache had.
func (t *task) restore() (Unit, error) {
	module, err := passes.Restore(t.ptx)
	if err == nil {
		t.lines.restore(module)
	}
	return Unit{Module: module}, explainPTX(err)
}

// prepare extracts a unit, and looks for it in the cache.
func (c *compiler) prepare(name string, unit *plan.Unit) (_ *task, err error) {
	job := &llvm.Job{Name: name, CPU: c.extract.CPU, Features: c.extract.Features, Output: llvm.PTX}
	pipeline := unit.Passes(c.Optimize, c.engine.Version)
	job.Passes, job.GenericPasses, job.CodeGenLevel = pipeline.Pipeline, pipeline.Generic, pipeline.CodeGenLevel
	c.log.Say(fmt.Sprintf("%s: %s, %d definitions from %s, weight %d", name, unit.OptLevel, len(unit.Definitions), unit.First(), unit.Weight))
	t := &task{job: job, ptx: passes.Unit{Module: pass.Module{
		Name: name, Target: c.target, Forwards: c.forwards, IsWrapper: provide.IsWrapper, WholeProgram: c.Whole != nil,
		Number: strconv.FormatUint(1e5+runs.Hash(unit.Name())%9e5, 10),
	}}}
	if c.DebugInfo == llvmir.FullDebug && !c.Emit.IsIR() {
		const namesEach = 8 // about as many as Rust has
		t.names, job.SharesTypes = dwarf.NewNameTable(namesEach*len(unit.Definitions)), c.sharesTypes
	}
	if len(c.Workspaces) > 0 && !c.Emit.IsIR() {
		t.lines = &lineTable{tokens: map[sourceLine]uint32{}}
	}
	for _, d := range unit.Definitions {
		if unit.Roles[d] != plan.Private {
			job.Keep = append(job.Keep, d.Output)
		}
	}
	if job.Modules, err = c.extractUnit(unit, t.tokens); err != nil {
		return nil, err
	}
	c.lookUp(t, unit)
	return t, nil
}

// compile gives back the caller's permit once LLVM is done.
func (c *compiler) compile(ctx context.Context, t *task) (out Unit, err error) {
	t.ptx.Text, err = c.runUnit(ctx, t.job)
	<-c.Engines.request.Permits
	if err != nil || c.Emit.IsIR() || c.runner().DryRun {
		return Unit{IR: t.ptx.Text}, t.lines.explain(err)
	}
	defer c.log.Job("PTX passes")()
	if out.Module, err = c.Passes.Emit(t.ptx); err != nil {
		return out, explainPTX(err)
	}
	if t.names != nil {
		err = addNameTable(out.Module, t.names)
	}
	if err == nil && t.key != (cache.Key{}) {
		out.key, out.made = t.key, out.Module.Bytes()
	}
	t.lines.restore(out.Module)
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
			line = citedToken().ReplaceAllString(line, "") // nothing tells whose it is
			c.log.Warn(&diag.Error{Message: "LLVM: " + strings.TrimPrefix(line, "warning: ")})
		}
	}
}
