package ptxsim

import (
	"slices"

	"github.com/ptxlink/ptxlink/internal/format/ptxir"
)

func (c *compiler) atomic() step {
	first := int(bit(c.op.Name == "atom")) // red has no result
	target := c.address(first, c.space())
	operation := c.oneOf(".add", ".inc", ".dec", ".min", ".max", ".and", ".or", ".xor", ".exch", ".cas")
	update := c.atomicUpdate(operation, c.typeAt(-1))
	data, size := c.pieces(first+1, false)
	var results, expected []piece
	if first == 1 {
		results, _ = c.pieces(0, true)
	}
	if operation == ".cas" {
		expected = data
		data, _ = c.pieces(first+2, false)
	}
	return func(t *thread) {
		m, at := target.locate(t, size, atomically)
		var old [8]value
		var differs value
		for i, p := range data {
			if old[i] = m.load(at+p.offset, p.size); expected != nil {
				differs = or(differs, xor(old[i], t.regs[expected[i].slot]))
			}
		}
		keeps := value{bits: -bit(differs.bits != 0)}
		if differs.bits&^differs.unset == 0 && differs.unset != 0 {
			keeps.unset = ones(64)
		}
		for i, p := range data {
			t.store(m, at+p.offset, p.size, blend(keeps, old[i], update(old[i], t.regs[p.slot], m.unsetBy != nil)))
		}
		for i, p := range results {
			t.regs[p.slot] = old[i]
		}
		t.fuel -= pollCost
	}
}

// atomicUpdate returns what computes the new contents of memory.
func (c *compiler) atomicUpdate(operation string, kind ptxir.Type) func(old, operand value, global bool) value {
	n := integerOf(elementOf(kind))
	var f func(a, b uint64, global bool) uint64
	switch {
	case operation == ".exch" || operation == ".cas":
		return func(_, operand value, _ bool) value { return operand }
	case n.width > 64:
		c.unknown()
	case logicNamed(operation[1:]) != nil:
		logic := logicNamed(operation[1:])
		return func(old, operand value, _ bool) value { return logic(old, operand) }
	case kind.IsFloat():
		c.allow(".noftz")
		format := formatOf(kind)
		f = func(a, b uint64, global bool) uint64 {
			if operation != ".add" {
				return format.extreme(a, b, operation == ".max")
			}
			// The ISA has sums of 32 bits flush subnormal numbers in global memory only.
			return (&floatMode{format: format, ftz: global && format == single}).add(a, b, 0)
		}
	case operation == ".add":
		return func(old, operand value, _ bool) value { return partialSum(old, operand, false) }
	case operation == ".inc":
		f = func(a, b uint64, _ bool) uint64 { return (a + 1) * bit(a < b) }
	case operation == ".dec":
		f = func(a, b uint64, _ bool) uint64 { return min(a-1, b) }
	case operation == ".min":
		f = func(a, b uint64, _ bool) uint64 { return n.min(a, b) }
	default:
		f = func(a, b uint64, _ bool) uint64 { return n.max(a, b) }
	}
	return func(old, operand value, global bool) (r value) {
		for at := 0; at < kind.Bits(); at += n.width {
			x, y := old.field(at, n.width), operand.field(at, n.width)
			r = r.join(spread(f(x.bits, y.bits, global), x.unset|y.unset, ones(n.width)).shiftLeft(at))
		}
		return r
	}
}

// A place is an address as it is written.
type place struct {
	base   ptxir.Reg
	symbol string
	offset int64
}

func placeOf(o ptxir.Operand) place { return place{o.Reg(), o.Text, o.Value} }

// swappedWords finds each atom.cas of 32 bits, and the four instructions that ptxlink makes of one on local memory.
func swappedWords(b *ptxir.Body) map[place]bool {
	words := map[place]bool{}
	code := slices.DeleteFunc(slices.Clone(b.Statements), func(in *ptxir.Statement) bool { return in.Kind != ptxir.Instruction })
	for i, in := range code {
		if in.Op.Type().Bits() != 32 || len(in.Operands) < 2 {
			continue
		}
		spelt := slices.EqualFunc(code[i:min(i+4, len(code))], []string{"ld", "setp", "selp", "st"},
			func(in *ptxir.Statement, name string) bool { return in.Op.Name == name && len(in.Operands) > 0 })
		if word := placeOf(in.Operands[1]); in.Op.Has(".cas") || spelt && placeOf(code[i+3].Operands[0]) == word {
			words[word] = true
		}
	}
	return words
}

// freeze sets the rest of a word that is partly set. An atomic operation on one or two bytes is a loop that
// loads their word and compares all of it with itself, which is right whatever the other bytes are.
func (m *memory) freeze(at int) {
	if word := m.unset[at : at+4]; slices.Contains(word, 0) {
		clear(word)
	}
}
