package ptx

import (
	"slices"
	"strings"
)

// A kernel's parameters can point only to global memory. A function that is handed such a pointer
// does not know that, and once it is inlined its loads are slower than the kernel's own.

// placeInGlobal returns the edits that make a kernel's generic loads and stores global, where their addresses come from its parameters.
func placeInGlobal(s *Symbol) (edits []edit) {
	if s.Kind != Kernel || !mayHaveGenericAccess(s.text) {
		return nil
	}
	f, steps := newFrameFinder(s)
	global := f.fromParameters(s)
	for _, in := range steps {
		which, accesses := map[string]int{"ld": 1, "st": 0}[in.opcode.of(f.text)]
		if !accesses || len(in.operands) != 2 || slices.ContainsFunc(in.modifiers, isMoreThanAType) {
			continue
		}
		if t := f.scan(in.operands[which]); t.accept("[") && global[f.registerAt(&t)] {
			edits = append(edits, edit{span{in.opcode.end, in.opcode.end}, ".global"})
		}
	}
	return edits
}

// mayHaveGenericAccess looks for a load or a store whose first modifier is a vector or a type.
func mayHaveGenericAccess(text string) bool {
	for _, opcode := range [...]string{"ld.", "st."} {
		for rest, found := text, true; found; {
			if _, rest, found = strings.Cut(rest, opcode); len(rest) > 1 && rest[1] >= '0' && rest[1] <= '9' {
				return true
			}
		}
	}
	return false
}

// registerAt takes a name.
func (f *frameFinder) registerAt(t *scanner) register {
	r := register{noLocal, t.tok}
	if local, ok := f.locals[t.at.start]; ok {
		r.local = local
	}
	t.next()
	return r
}

// fromParameters returns the registers that only ever hold a parameter, with indexes added to it.
func (f *frameFinder) fromParameters(kernel *Symbol) map[register]bool {
	found, derived := map[register]bool{}, map[register][]register{}
	for r, writes := range f.writes {
		found[r] = true
		for _, in := range writes {
			if base, ok := f.baseOf(in); ok {
				derived[base] = append(derived[base], r)
			} else if !f.loadsParameter(kernel, in) {
				delete(found, r)
			}
		}
	}
	var others []register
	for base := range derived {
		if !found[base] {
			others = append(others, base)
		}
	}
	for ; len(others) > 0; others = others[1:] {
		for _, r := range derived[others[0]] {
			if found[r] {
				delete(found, r)
				others = append(others, r)
			}
		}
	}
	return found
}

func (f *frameFinder) loadsParameter(kernel *Symbol, in step) bool {
	if in.opcode.of(f.text) != "ld" || len(in.operands) != 2 || len(in.modifiers) < 2 || in.modifiers[0] != ".param" || typeSize(in.modifiers[len(in.modifiers)-1]) != 8 {
		return false
	}
	t := f.scan(in.operands[1])
	t.expect("[")
	base := f.registerAt(&t)
	return base.local != noLocal && f.body.locals[base.local].depth < outermost && slices.ContainsFunc(kernel.Params, func(p Param) bool { return p.Name == base.name })
}

// baseOf returns the register that an instruction copies, or adds an index to.
func (f *frameFinder) baseOf(in step) (base register, ok bool) {
	if len(in.modifiers) != 1 || typeSize(in.modifiers[0]) != 8 || in.modifiers[0] == ".f64" || len(in.operands) < 2 || f.text[in.operands[0].start] == '{' {
		return base, false
	}
	from := in.operands[1]
	switch opcode := in.opcode.of(f.text); {
	case opcode == "mov", opcode == "add" && len(in.operands) == 3 && f.isIndex(in.operands[2]):
	case opcode == "add" && len(in.operands) == 3 && f.isIndex(from):
		from = in.operands[2]
	default:
		return base, false
	}
	t := f.scan(from)
	base = f.registerAt(&t)
	return base, base.local != noLocal && t.kind == tokEOF
}

// isIndex reports whether an operand is surely no pointer: a constant, a product, or a narrower integer.
func (f *frameFinder) isIndex(operand span) bool {
	t := f.scan(operand)
	if t.is('-') || t.kind == tokNumber {
		signedInteger(&t)
		return t.err == nil && t.kind == tokEOF
	}
	writes := f.writes[f.registerAt(&t)]
	return len(writes) > 0 && !slices.ContainsFunc(writes, func(in step) bool {
		opcode := in.opcode.of(f.text)
		return opcode != "mul" && opcode != "shl" && (opcode != "cvt" || len(in.modifiers) != 2 || typeSize(in.modifiers[1]) == 8)
	})
}
