package inline

import (
	"slices"

	"github.com/ptxlink/ptxlink/internal/format/ptxir"
)

// A function that a loop calls may work something out from arguments that are the same each time. ptxas leaves that in the loop.

// mostHoisted bounds the values that are kept through one loop, since each may cost a register.
const mostHoisted = 16

// HoistInvariants moves arithmetic on floats, and division, from the start of a loop to before it, if the loop changes none of its sources.
// The result goes to a new register, and a move stays in its place, so it does not matter what else sets or reads the old one.
func HoistInvariants(s *ptxir.Symbol) {
	b := s.Body()
	blocks := b.Blocks()
	if blocks == nil {
		return
	}
	headers := loopHeaders(blocks)
	var out []*ptxir.Block
	entries := map[*loop]*ptxir.Block{}
	for _, block := range blocks {
		if l := loopAt(block, headers[block]); l != nil {
			if code := l.hoist(b); code != nil {
				entries[l] = &ptxir.Block{Code: code, Next: block}
				out = append(out, entries[l])
			}
		}
		out = append(out, block)
	}
	for l, entry := range entries {
		for _, from := range entry.Next.Predecessors {
			for _, edge := range [...]**ptxir.Block{&from.Next, &from.Taken} {
				if *edge == entry.Next && !l.has(from) {
					*edge = entry
				}
			}
		}
	}
	if len(entries) > 0 {
		setBlocks(b, out)
	}
}

// hoist returns the code to run before the loop.
func (l *loop) hoist(b *ptxir.Body) (before []*ptxir.Statement) {
	changes := map[ptxir.Reg]bool{}
	for _, block := range l.blocks {
		for _, in := range block.Code {
			for o := range in.Writes() {
				changes[o.Reg()] = true
			}
		}
	}
	// fixed holds, for some registers that the loop sets, what they are known to equal at this point.
	fixed := map[ptxir.Reg]ptxir.Operand{}
	sourcesOf := func(in *ptxir.Statement) (sources []ptxir.Operand) {
		for _, o := range in.Operands[1:] {
			switch same, known := fixed[o.Reg()]; {
			case o.Negated || !isScalar(o) && o.Kind != ptxir.Integer && o.Kind != ptxir.Float:
				return nil
			case known:
				o = same
			case isScalar(o) && (changes[o.Reg()] || o.Local.Name[0] != '%'):
				return nil
			}
			sources = append(sources, o)
		}
		return sources
	}
	for in, nested := range l.blocks[0].Nesting() {
		var sources []ptxir.Operand
		if !nested && in.Guard == nil && (isSimple(in, 2, "mov") || isCostly(in)) && isScalar(in.Operands[0]) && in.Operands[0].Bits() >= 16 {
			sources = sourcesOf(in)
		}
		for o := range in.Writes() {
			delete(fixed, o.Reg())
		}
		switch {
		case !slices.ContainsFunc(sources, isScalar):
		case in.Op.Name == "mov" && (sources[0].Local.Type.IsUntyped() || sources[0].Local.Type == in.Operands[0].Local.Type):
			fixed[in.Operands[0].Reg()] = sources[0]
		case len(before) < mostHoisted:
			result := in.Operands[0]
			fixed[result.Reg()] = b.NewRegister(result.Local.Type)
			before = append(before, ptxir.NewInstruction(in.Op.Text, append([]ptxir.Operand{fixed[result.Reg()]}, sources...)...))
			*in = *ptxir.NewInstruction("mov"+string(ptxir.Untyped(result.Bits())), result, fixed[result.Reg()])
		}
	}
	return before
}

func isCostly(in *ptxir.Statement) bool {
	return in.Kind == ptxir.Instruction && in.Op.HasResult && len(in.Operands) > 1 && in.Effects() == 0 &&
		(in.Is("div", "rem") || slices.ContainsFunc(in.Op.Types, ptxir.Type.IsFloat) && !in.Is("mov", "selp"))
}
