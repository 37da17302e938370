package link

import (
	"errors"
	"fmt"
	"slices"

	"github.com/ptxlink/ptxlink/internal/format/ir"
	"github.com/ptxlink/ptxlink/internal/pipeline/repair"
	"github.com/ptxlink/ptxlink/internal/support/text"
)

func (c *compiler) rewriter(stage repair.Stage) *repair.Rewriter {
	return repair.NewRewriter(stage, c.target, c.cut.DataLayout)
}

// rewrite makes the repairs that come before LLVM, and returns the least version of PTX that they ask for.
func (c *compiler) rewrite(parts []*part) (version int, err error) {
	var errs []error
	for _, m := range c.linked {
		if m.bitcode == nil {
			continue
		}
		if err := m.bitcode.CheckLayout(c.cut.DataLayout); err != nil {
			errs = append(errs, &Error{
				Message: fmt.Sprintf("%s: %v", m.origin, err),
				Help:    "compile it for nvptx64-nvidia-cuda, with 64-bit pointers in every address space; in LLVM text, delete the line that has the layout",
			})
		}
	}
	if len(errs) > 0 {
		return 0, errors.Join(errs...)
	}
	binding, optimising, compiling := c.rewriter(repair.Binding), c.rewriter(repair.Optimising), c.rewriter(repair.Compiling)
	apply := func(w *repair.Rewriter, d *definition) {
		outcome := w.Apply(d.code, repair.Facts{Kernel: d.kind == kernel, Bound: d.bound})
		if version = max(version, outcome.PTX); outcome.Refusal != "" {
			errs = append(errs, d.refusal(outcome.Refusal, outcome.Help))
		}
	}
	for _, part := range parts {
		for _, d := range part.defs {
			if d.code == nil || part.roles[d] == borrowed {
				continue
			}
			if d.bound != nil {
				apply(binding, d)
			}
			if apply(optimising, d); part.treatment == settled && !c.Emit.isIR() {
				apply(compiling, d)
			}
		}
	}
	c.declared = map[*definition]*ir.Type{}
	for _, d := range slices.Concat(c.live, c.externs) {
		if t := d.variableType(); t != nil {
			c.declared[d] = compiling.Declared(t)
		}
	}
	return version, errors.Join(errs...)
}

// mendOptimised makes the repairs that come after the optimiser. It returns
// data itself if there are none to make.
func (c *compiler) mendOptimised(data []byte) ([]byte, error) {
	defer c.trace.start("mend")()
	m, err := ir.Parse(data)
	if err != nil {
		return nil, unreadableOutput(err)
	}
	w, cut, edited := c.rewriter(repair.Compiling), c.cut, false
	for i := range m.Globals {
		if g := &m.Globals[i]; g.Defined {
			d, err := m.Read(i, c.debug, nil)
			if err != nil {
				return nil, unreadableOutput(err)
			}
			if outcome := w.Apply(d, repair.Facts{Kernel: g.Kernel}); outcome.Refusal != "" {
				return nil, c.byOutput(g.Name).refusal(outcome.Refusal, outcome.Help)
			}
			cut.Define, edited = append(cut.Define, d), edited || d.Edited()
		}
	}
	if !edited {
		return data, nil
	}
	cut.Add = 0 // the optimiser has taken away only what it saw no need for
	cut.Bind = func(i int) ir.Binding {
		g := &m.Globals[i]
		binding := ir.Binding{Name: g.Name, Linkage: g.Linkage, Kernel: g.Kernel, Space: g.Space()}
		if g.Name == "" {
			binding.Name = fmt.Sprint("$unnamed", i)
		}
		return binding
	}
	cut.Supply = func(need ir.Need) ir.Binding { return ir.Binding{Name: need.Name} }
	if data, err = m.Cut(&cut); err != nil {
		return nil, unreadableOutput(err)
	}
	return data, nil
}

func unreadableOutput(cause error) *Error {
	return &Error{Message: "cannot read what LLVM's optimiser made: " + cause.Error(), Help: "upgrade ptxlink, name an older LLVM with --llvm, or link with -O0"}
}

// byOutput returns the definition that has a name in the output. For one that
// LLVM made, it has only that name.
func (p *program) byOutput(name string) *definition {
	if i := slices.IndexFunc(p.live, func(d *definition) bool { return d.output == name }); i >= 0 {
		return p.live[i]
	}
	return &definition{name: name}
}

// refusal reports something about d that a GPU cannot do.
func (d *definition) refusal(why, help string) *Error {
	e := &Error{Message: fmt.Sprintf("cannot link %s: %s", text.Demangle(d.name), why), Help: help}
	if d.module != nil {
		e.Notes = append([]string{"defined in  " + d.module.String()}, d.reachedFrom()...)
	}
	return e
}
