package codegen

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ptxlink/ptxlink/internal/diag"
	"github.com/ptxlink/ptxlink/internal/format/dwarf"
	"github.com/ptxlink/ptxlink/internal/format/llvmir"
	"github.com/ptxlink/ptxlink/internal/format/ptxir"
	"github.com/ptxlink/ptxlink/internal/passes/lower"
	"github.com/ptxlink/ptxlink/internal/passes/pass"
	"github.com/ptxlink/ptxlink/internal/pipeline/input"
	"github.com/ptxlink/ptxlink/internal/pipeline/plan"
	"github.com/ptxlink/ptxlink/internal/pipeline/resolve"
	"github.com/ptxlink/ptxlink/internal/runtime/helper"
)

// tokens are what a unit's debug information has in place of long names and of lines. Either may be nil.
type tokens struct {
	names *dwarf.NameTable
	lines *lineTable
}

// extractUnit returns the modules that LLVM merges into a unit.
func (c *compiler) extractUnit(unit *plan.Unit, tokens tokens) (modules [][]byte, err error) {
	defer c.log.Job("extract")()
	for _, group := range bySource(unit) {
		data, err := c.extractFrom(unit, group, tokens)
		if err != nil {
			return nil, err
		}
		modules = append(modules, data)
	}
	if len(modules) == 0 || unit.HasAssembly {
		modules = append(modules, c.textModule("module asm "+llvmir.Quote(c.moduleAssembly())))
	}
	return modules, nil
}

// extractFrom returns a module that defines what a unit takes from one input.
func (c *compiler) extractFrom(unit *plan.Unit, group []*resolve.Definition, tokens tokens) ([]byte, error) {
	m := group[0].Module
	if d := group[0]; m.Helper != nil {
		var calls []string
		for _, callee := range d.Uses {
			calls = append(calls, callee.Output)
		}
		return c.textModule(lower.ControlFloats(m.Helper.Text(d.Output, calls, unit.Roles[d] == plan.Copied), d.Floats())), nil
	}
	extract, defined := c.extract, make(map[int]*resolve.Definition, len(group))
	for _, d := range group {
		extract.Define, defined[d.Source] = append(extract.Define, c.code[d]), d
	}
	if tokens.names != nil {
		extract.Shorten = tokens.names.Shorten
	}
	if tokens.lines != nil {
		extract.Line, extract.Workspaces = tokens.lines.shorten, c.Workspaces
	}
	extract.Bind = func(index int) llvmir.Binding {
		if d := defined[index]; d != nil {
			return llvmir.Binding{Name: d.Output, Linkage: linkage(unit, d), Kernel: d.Kind == input.Kernel, Inline: d.MustInline, Space: d.Space(), Mutable: d.IsTable(), NoSection: d.Marker() != nil}
		}
		return c.declaration(group[0], index)
	}
	extract.Supply = func(need llvmir.Need) llvmir.Binding { return c.supply(group[0], need) }
	data, err := m.Bitcode.Extract(&extract)
	if err != nil {
		return nil, diag.Damaged(m.Origin, err)
	}
	return data, nil
}

// moduleAssembly is between the comments that llc adds and libLLVM does not, so that passes leave it alone with either.
func (c *compiler) moduleAssembly() string {
	if c.Assembly == "" || c.Emit.IsIR() {
		return c.Assembly
	}
	return ptxir.BeginModuleAssembly + "\n" + c.Assembly + "\n" + ptxir.EndModuleAssembly
}

func (c *compiler) textModule(body string) []byte {
	return fmt.Appendf(nil, "target datalayout = %s\ntarget triple = %q\n%s\n", llvmir.Quote(c.extract.DataLayout), c.extract.Triple, body)
}

// declaration says how user's module declares a symbol: as its definition has it, so
// that it makes no difference whether the two meet in LLVM or in PTX.
func (c *compiler) declaration(user *resolve.Definition, index int) llvmir.Binding {
	g := &user.Module.Bitcode.Globals[index]
	switch d := user.StandIn(c.Bound(resolve.Place{Module: user.Module, Index: index})); {
	case d != nil:
		return llvmir.Binding{Name: d.Output, Kernel: d.Kind == input.Kernel, Inline: d.MustInline, Space: d.SpaceFor(g), Mutable: d.IsTable(), Type: c.declared[d], Align: d.Align}
	case g.Intrinsic():
		return llvmir.Binding{Name: g.Name}
	}
	return llvmir.Binding{Null: true}
}

func (c *compiler) supply(user *resolve.Definition, need llvmir.Need) llvmir.Binding {
	switch need.Name {
	case pass.Body:
		return llvmir.Binding{Name: user.StandIn(c.Bound(resolve.Place{Module: user.Module, Index: need.Global}).Body).Output}
	case pass.Forward:
		binding := c.declaration(user, need.Global)
		binding.Name += forwardSuffix
		return binding
	}
	if d := user.StandIn(c.Replacement(need.Name)); d != nil {
		return llvmir.Binding{Name: d.Output}
	} else if need.Name == helper.Panic {
		return llvmir.Binding{Name: "llvm.trap"} // which is all that the handler does
	}
	return llvmir.Binding{Name: need.Name}
}

// A source is what the definitions of a group have in common, by which a name means the same to them all.
type source struct {
	*input.Module
	*resolve.Arithmetic
}

func sourceOf(d *resolve.Definition) source { return source{d.Module, d.Arithmetic} }

// bySource groups the unit's definitions by source, the largest first: LLVM
// moves the others into that one.
func bySource(unit *plan.Unit) [][]*resolve.Definition {
	var groups [][]*resolve.Definition
	index, size := map[source]int{}, map[source]int{}
	var copies [][]*resolve.Definition // each needs a module of its own
	for _, d := range unit.Definitions {
		if d.IsCopy {
			copies = append(copies, []*resolve.Definition{d})
			continue
		}
		if _, ok := index[sourceOf(d)]; !ok {
			index[sourceOf(d)] = len(groups)
			groups = append(groups, nil)
		}
		groups[index[sourceOf(d)]] = append(groups[index[sourceOf(d)]], d)
		size[sourceOf(d)] += d.Size
	}
	for _, group := range groups {
		slices.SortFunc(group, func(a, b *resolve.Definition) int { return cmp.Compare(a.Source, b.Source) })
	}
	slices.SortStableFunc(groups, func(a, b []*resolve.Definition) int { return cmp.Compare(size[sourceOf(b[0])], size[sourceOf(a[0])]) })
	return append(groups, copies...)
}

// linkage is external for most: they become private once the modules are merged.
func linkage(unit *plan.Unit, d *resolve.Definition) llvmir.Linkage {
	switch original := d.Global().Linkage; {
	case d.IsList():
		return original
	case unit.Roles[d] == plan.Copied:
		return llvmir.AvailableExternally
	case !d.Root || d.Symbol().Binding != input.Weak:
		return llvmir.External
	case original == llvmir.WeakODR || original == llvmir.LinkOnceODR:
		return llvmir.WeakODR
	}
	return llvmir.WeakAny
}

// forwardSuffix makes the name under which LLVM knows a variable that closes a cycle.
const forwardSuffix = "$__forward"

// findForwards returns the variable that each such name stands for.
func (c *compiler) findForwards() map[string]string {
	forwards := map[string]string{}
	for _, d := range c.Live {
		for global, bound := range d.Bound {
			if bound.ClosesCycle {
				name := c.declaration(d, global).Name
				forwards[name+forwardSuffix] = name
			}
		}
	}
	return forwards
}
