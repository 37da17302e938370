package inline

import (
	"slices"

	"github.com/ptxlink/ptxlink/internal/format/ptxir"
)

// A place is a fixed address in a variable of the frame. With no variable, it is the null pointer plus the offset.
type place struct {
	variable *variable
	offset   int64
	generic  bool
}

// mostPlaces bounds those that one register may choose among, as it does in a conditional expression or a swap of buffers.
const mostPlaces = 4

// places are all that a register can hold, unless it may hold anything.
type places struct {
	list     []place
	anything bool
}

// add reports whether p has changed.
func (p *places) add(other places) (changed bool) {
	if p.anything {
		return false
	}
	for _, at := range other.list {
		if !slices.Contains(p.list, at) {
			p.list, changed = append(p.list, at), true
		}
	}
	if other.anything || len(p.list) > mostPlaces {
		*p, changed = places{anything: true}, true
	}
	return changed
}

// A placeFinder works out where the registers point that may hold the address of a variable.
type placeFinder struct {
	flow
	variables map[*ptxir.Local]*variable
	held      map[ptxir.Reg]*places
}

// passesAddress reports whether an instruction's result may be an address that it is given, or one near it.
func passesAddress(in *ptxir.Statement) bool {
	return (isSimple(in, 2, "mov") || isSimple(in, 3, "add", "sub", "or") || isSimple(in, 4, "selp") ||
		in.Is("cvta") && in.Op.Space == ptxir.LocalSpace && len(in.Operands) == 2) && isOfAddresses(in)
}

func (f *placeFinder) find(code []*ptxir.Statement) {
	var order []ptxir.Reg
	reach := func(in *ptxir.Statement) {
		if passesAddress(in) && f.held[in.Operands[0].Reg()] == nil {
			f.held[in.Operands[0].Reg()], order = &places{}, append(order, in.Operands[0].Reg())
		}
	}
	for _, in := range code {
		if in.Kind == ptxir.Instruction && len(in.Operands) == 2 && f.variables[in.Operands[1].Local] != nil {
			reach(in)
		}
	}
	for i := 0; i < len(order); i++ { //nolint:intrange // order grows
		for _, in := range f.of(order[i]).readers {
			reach(in)
		}
	}
	var work []*ptxir.Statement
	for _, r := range order {
		for _, in := range f.of(r).writers {
			if f.held[r].anything = f.held[r].anything || !passesAddress(in); passesAddress(in) {
				work = append(work, in)
			}
		}
	}
	for ; len(work) > 0; work = work[1:] {
		if r := work[0].Operands[0].Reg(); f.held[r].add(f.result(work[0])) {
			for _, in := range f.of(r).readers {
				if passesAddress(in) {
					work = append(work, in)
				}
			}
		}
	}
}

// in returns what an operand holds, or what an address is an offset from.
func (f *placeFinder) in(o ptxir.Operand) places {
	if v := f.variables[o.Local]; v != nil && o.Kind == ptxir.Named {
		return places{list: []place{{variable: v, offset: o.Value}}}
	} else if v != nil {
		return places{list: []place{{variable: v}}}
	} else if p := f.held[o.Reg()]; p != nil && o.Kind != ptxir.Named {
		return *p
	} else if value, ok := f.constant(o); ok && value == 0 {
		return places{list: []place{{}}}
	}
	return places{anything: true}
}

// result returns what an instruction gives, as far as its operands are known so far.
func (f *placeFinder) result(in *ptxir.Statement) (out places) {
	from, name := in.Operands[1], in.Op.Name
	var step int64
	switch name {
	case "mov":
		return f.in(from)
	case "selp":
		out.add(f.in(from))
		out.add(f.in(in.Operands[2]))
		return out
	case "add", "sub", "or":
		by := in.Operands[2]
		if f.held[by.Reg()] != nil && name != "sub" {
			from, by = by, from
		}
		var isFixed bool
		if step, isFixed = f.constant(by); !isFixed {
			return places{anything: true}
		}
	}
	out.anything = f.in(from).anything
	for _, at := range f.in(from).list {
		switch {
		case name == "add":
			at.offset += step
		case name == "sub":
			at.offset -= step
		case name == "or" && at.variable != nil && step >= 0 && step < int64(at.variable.Align):
			at.offset |= step
		case name == "cvta" && at.variable == nil:
		case name == "cvta" && in.Op.Has(".to") == at.generic:
			at.generic = !at.generic
		default:
			return places{anything: true}
		}
		out.list = append(out.list, at)
	}
	return out
}
