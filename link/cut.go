package link

import (
	"fmt"

	"github.com/ptxlink/ptxlink/internal/format/ir"
	"github.com/ptxlink/ptxlink/internal/pipeline/repair"
)

// cutPart returns the modules that LLVM merges into a part.
func (c *compiler) cutPart(part *part) (modules [][]byte, err error) {
	defer c.trace.start("cut")()
	for _, piece := range part.pieces() {
		data, err := c.cutPiece(part, piece)
		if err != nil {
			return nil, err
		}
		modules = append(modules, data)
	}
	if len(modules) == 0 || c.assembly != "" {
		modules = append(modules, c.textModule("module asm "+ir.Quote(c.assembly)))
	}
	return modules, nil
}

// cutPiece returns a module that defines what a part takes from one input.
func (c *compiler) cutPiece(part *part, piece []*definition) ([]byte, error) {
	m := piece[0].module
	if d := piece[0]; m.helper != nil {
		var calls []string
		for _, callee := range d.uses {
			calls = append(calls, callee.output)
		}
		return c.textModule(m.helper.Text(d.output, calls, part.roles[d] == borrowed)), nil
	}
	cut, defined := c.cut, make(map[int]*definition, len(piece))
	for _, d := range piece {
		cut.Define, defined[d.source] = append(cut.Define, d.code), d
	}
	cut.Bind = func(index int) ir.Binding {
		if d := defined[index]; d != nil {
			return ir.Binding{Name: d.output, Linkage: part.linkage(d), Kernel: d.kind == kernel, Space: d.space()}
		}
		return c.declaration(place{m, index})
	}
	cut.Supply = func(need ir.Need) ir.Binding { return c.supply(m, need) }
	data, err := m.bitcode.Cut(&cut)
	if err != nil {
		return nil, damaged(m.origin, err)
	}
	return data, nil
}

func (c *compiler) textModule(body string) []byte {
	return fmt.Appendf(nil, "target datalayout = %s\ntarget triple = %q\n%s\n", ir.Quote(c.cut.DataLayout), c.cut.Triple, body)
}

// declaration says how a module declares a symbol: as its definition has it, so
// that it makes no difference whether the two meet in LLVM or in PTX.
func (c *compiler) declaration(at place) ir.Binding {
	g := &at.module.bitcode.Globals[at.index]
	switch d := c.targets[at]; {
	case d != nil:
		return ir.Binding{Name: d.output, Kernel: d.kind == kernel, Space: d.spaceFor(g), Type: c.declared[d], Align: d.align}
	case g.Intrinsic():
		return ir.Binding{Name: g.Name}
	}
	return ir.Binding{Null: true}
}

func (c *compiler) supply(m *module, need ir.Need) ir.Binding {
	switch at := (place{m, need.Global}); need.Name {
	case repair.Body:
		return ir.Binding{Name: c.targets[at].body.output}
	case repair.Forward:
		binding := c.declaration(at)
		binding.Name += repair.ForwardSuffix
		return binding
	}
	if d := c.replacements[need.Name]; d != nil {
		return ir.Binding{Name: d.output}
	} else if need.Name == repair.Panic {
		return ir.Binding{Name: "llvm.trap"} // which is all that the handler does
	}
	return ir.Binding{Name: need.Name}
}
