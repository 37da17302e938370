package codegen

import (
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/ptxlink/ptxlink/internal/diag"
	"github.com/ptxlink/ptxlink/internal/format/llvmir"
	"github.com/ptxlink/ptxlink/internal/passes"
	"github.com/ptxlink/ptxlink/internal/passes/pass"
	"github.com/ptxlink/ptxlink/internal/passes/workaround"
	"github.com/ptxlink/ptxlink/internal/pipeline/input"
	"github.com/ptxlink/ptxlink/internal/pipeline/plan"
	"github.com/ptxlink/ptxlink/internal/pipeline/resolve"
	"github.com/ptxlink/ptxlink/internal/target"
)

func (c *compiler) rewriter(stage pass.Stage) *passes.Rewriter {
	return c.Passes.NewRewriter(stage, c.target)
}

// rewrite runs the passes that come before LLVM, and returns the least version of PTX that they ask for.
func (c *compiler) rewrite(bodies resolve.Bodies, units []*plan.Unit) (version target.PTX, err error) {
	var errs []error
	for _, m := range c.Linked {
		if m.Bitcode == nil {
			continue
		}
		if err := m.Bitcode.CheckLayout(c.extract.DataLayout); err != nil {
			errs = append(errs, &diag.Error{
				Message: fmt.Sprintf("%s: %v", m.Origin, err),
				Help:    "compile it for nvptx64-nvidia-cuda, with 64-bit pointers in every address space; in LLVM text, delete the line that has the layout",
			})
		}
	}
	if len(errs) > 0 {
		return version, errors.Join(errs...)
	}
	c.code = make(resolve.Bodies, len(bodies))
	for d, code := range bodies {
		c.code[d] = code.Fork()
	}
	versions, refusals := make([]target.PTX, len(units)), make([]error, len(units))
	var group errgroup.Group
	group.SetLimit(c.Threads)
	for i, unit := range units {
		group.Go(func() error {
			refusals[i] = c.Guard(func() (err error) {
				versions[i], err = c.rewriteUnit(unit)
				return err
			})
			return nil
		})
	}
	_ = group.Wait()
	for _, v := range versions {
		version = target.Newer(version, v)
	}
	context := c.rewriter(pass.AfterOptimiser).Context
	c.declared = map[*resolve.Definition]*llvmir.Type{}
	for _, d := range slices.Concat(c.Live, c.Externs) {
		if t := d.VariableType(); t != nil {
			c.declared[d] = workaround.Declared(context, t)
		}
	}
	return version, errors.Join(refusals...)
}

// rewriteUnit runs them on the definitions that a unit owns.
func (c *compiler) rewriteUnit(unit *plan.Unit) (version target.PTX, err error) {
	var errs []error
	binding, before, after := c.rewriter(pass.Binding), c.rewriter(pass.BeforeOptimiser), c.rewriter(pass.AfterOptimiser)
	apply := func(w *passes.Rewriter, d *resolve.Definition) {
		outcome := w.Apply(c.code[d], pass.Facts{
			Kernel: d.Kind == input.Kernel, Marker: d.Marker(), Bound: d.Bound,
			Floats: d.Floats(), Controlled: d.Arithmetic != nil, Libdevice: d.Module.IsLibdevice(),
		})
		if version = target.Newer(version, outcome.PTX); outcome.Refusal != "" {
			errs = append(errs, d.Refusal(outcome.Refusal, outcome.Help))
		}
	}
	for _, d := range unit.Definitions {
		if c.code[d] == nil || unit.Roles[d] == plan.Copied {
			continue
		}
		for _, ref := range c.code[d].Globals {
			if kept := unit.KeptCalls[d]; kept != nil && slices.Contains(kept, d.StandIn(c.Bound(resolve.Place{Module: d.Module, Index: ref.Global}))) {
				c.code[d].KeepCalls(ref.Global)
			}
		}
		if d.Bound != nil {
			apply(binding, d)
		}
		if apply(before, d); unit.OptLevel == plan.CompileOnly && !c.Emit.IsIR() {
			apply(after, d)
		}
	}
	return version, errors.Join(errs...)
}

// rewriteOptimised runs the passes that come after the optimiser. It returns
// data itself if they change nothing.
func (c *compiler) rewriteOptimised(data []byte) ([]byte, error) {
	defer c.log.Job("IR passes")()
	m, err := llvmir.Parse(data)
	if err != nil {
		return nil, unreadableOutput(err)
	}
	w, extract, edited := c.rewriter(pass.AfterOptimiser), c.extract, false
	for i := range m.Globals {
		if g := &m.Globals[i]; g.Defined {
			d, err := m.Read(i, c.DebugInfo != llvmir.NoDebug, nil)
			if err != nil {
				return nil, unreadableOutput(err)
			}
			if outcome := w.Apply(d, pass.Facts{Kernel: g.Kernel}); outcome.Refusal != "" {
				return nil, c.ByOutput(g.Name).Refusal(outcome.Refusal, outcome.Help)
			}
			extract.Define, edited = append(extract.Define, d), edited || d.Edited()
		}
	}
	if !edited {
		return data, nil
	}
	extract.Add = 0 // the optimiser has taken away only what it saw no need for
	extract.Bind = func(i int) llvmir.Binding {
		g := &m.Globals[i]
		binding := llvmir.Binding{Name: g.Name, Linkage: g.Linkage, Kernel: g.Kernel, Space: g.Space()}
		if g.Name == "" {
			binding.Name = fmt.Sprint("$unnamed", i)
		}
		return binding
	}
	extract.Supply = func(need llvmir.Need) llvmir.Binding { return llvmir.Binding{Name: need.Name} }
	if data, err = m.Extract(&extract); err != nil {
		return nil, unreadableOutput(err)
	}
	return data, nil
}

func unreadableOutput(cause error) *diag.Error {
	return &diag.Error{Message: "cannot read what LLVM's optimiser made: " + cause.Error(), Help: "upgrade ptxlink, name an older LLVM with --llvm, or link with -O0"}
}
