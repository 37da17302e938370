package inline

import (
	"slices"

	"github.com/ptxlink/ptxlink/internal/format/ptxir"
)

// A reduction calls a function with a reference to its sum, as Kokkos's do with one in shared memory. Once that is
// inlined, the loop loads and stores the same place each time round, and ptxas moves neither out of it.

// mostLoopBlocks bounds the search of a loop. In a larger one, a load and a store count for little.
const mostLoopBlocks = 32

// A loop is a header, with the blocks that lead back to it. All ways in are through the header.
type loop struct {
	blocks       []*ptxir.Block // the header first
	accumulators []*accumulator
}

// An accumulator is a place that a loop stores to each time round, and that nothing else in it can touch.
type accumulator struct {
	address  ptxir.Operand
	op       *ptxir.Opcode // of any of its accesses, which differ only in their names
	accesses []position
	lanes    []ptxir.Operand // the registers that hold it
}

type position struct {
	block *ptxir.Block
	index int
}

func (at position) statement() *ptxir.Statement { return at.block.Code[at.index] }

// PromoteAccumulators keeps in registers the memory that a loop updates through a fixed pointer.
// It loads that before the loop, and stores it at each way out.
func PromoteAccumulators(s *ptxir.Symbol) {
	b := s.Body()
	blocks := b.Blocks()
	if blocks == nil {
		return
	}
	var loops []*loop
	headers := loopHeaders(blocks)
	for _, block := range blocks {
		if l := loopAt(block, headers[block]); l != nil {
			loops = append(loops, l)
		}
	}
	if loops == nil {
		return
	}
	// Of two that nest, the inner runs more often.
	slices.SortStableFunc(loops, func(a, b *loop) int { return len(a.blocks) - len(b.blocks) })
	f, within := flowOf(b), map[*ptxir.Block]*loop{}
	for _, l := range loops {
		if slices.ContainsFunc(l.blocks, func(block *ptxir.Block) bool { return within[block] != nil }) {
			continue
		}
		if l.findAccumulators(f); l.accumulators != nil {
			for _, block := range l.blocks {
				within[block] = l
			}
			l.useRegisters(b)
		}
	}
	if len(within) > 0 {
		addEdges(b, blocks, within)
	}
}

// loopAt returns nil if the block heads no loop, or one that is too large or has another way in.
func loopAt(header *ptxir.Block, isHeader bool) *loop {
	if !isHeader {
		return nil
	}
	l := &loop{blocks: []*ptxir.Block{header}}
	for _, latch := range header.Predecessors {
		// From one that is outside the loop, the walk back comes to the function's entry, or gives up.
		body := slices.Clone(l.blocks)
		if !slices.Contains(body, latch) {
			body = append(body, latch)
		}
		isInside := true
		for i := len(l.blocks); isInside && i < len(body); i++ {
			for _, from := range body[i].Predecessors {
				if !slices.Contains(body, from) {
					body = append(body, from)
				}
			}
			isInside = len(body[i].Predecessors) > 0 && body[i].Index != 0 && len(body) <= mostLoopBlocks
		}
		if isInside {
			l.blocks = body
		}
	}
	if !slices.ContainsFunc(header.Predecessors, l.has) {
		return nil
	}
	return l
}

func (l *loop) has(block *ptxir.Block) bool { return slices.Contains(l.blocks, block) }

// reachedAround returns the blocks that an iteration can come to, or leave the loop for, without passing through one of them.
func (l *loop) reachedAround(avoided *ptxir.Block) []*ptxir.Block {
	reached := []*ptxir.Block{l.blocks[0]}
	for i := 0; i < len(reached); i++ {
		if reached[i] == avoided || !l.has(reached[i]) {
			continue
		}
		for _, next := range reached[i].Successors() {
			if !slices.Contains(reached, next) {
				reached = append(reached, next)
			}
		}
	}
	return reached
}

// precedes reports whether no iteration gets to b without running a.
func (l *loop) precedes(a, b position) bool {
	if a.block == b.block {
		return a.index < b.index
	}
	return !slices.Contains(l.reachedAround(a.block), b.block)
}

func (l *loop) findAccumulators(f flow) {
	var accesses []position
	writes := map[ptxir.Reg]position{}
	for _, block := range l.blocks {
		index := 0
		for in, nested := range block.Nesting() {
			switch effects := in.Effects(); {
			case isPragma(in), effects&^(ptxir.Loads|ptxir.Stores) != 0, effects != 0 && !in.Is("ld", "st"), nested && in.Kind == ptxir.Instruction:
				return // another thread may look, or the loop may end where no edge shows
			case effects != 0:
				accesses = append(accesses, position{block, index})
			}
			for o := range in.Writes() {
				writes[o.Reg()] = position{block, index}
			}
			index++
		}
	}
	var found []*accumulator
	for _, at := range accesses {
		a := &accumulator{address: l.fixedAddress(f, writes, at), op: at.statement().Op, accesses: []position{at}}
		if i := slices.IndexFunc(found, a.isSame); i >= 0 {
			found[i].accesses = append(found[i].accesses, at)
		} else if found = append(found, a); len(found) > mostLoopBlocks {
			return
		}
	}
	for _, a := range found {
		if a.address.Kind == ptxir.Address && a.fitsRegisters() && slices.ContainsFunc(a.accesses, l.alwaysStores) &&
			!slices.ContainsFunc(found, func(other *accumulator) bool { return other != a && a.mayOverlap(other) }) {
			l.accumulators = append(l.accumulators, a)
		}
	}
}

// fixedAddress returns where an access goes, in terms of a register that the loop does not set. It returns the zero Operand if that changes.
func (l *loop) fixedAddress(f flow, writes map[ptxir.Reg]position, at position) ptxir.Operand {
	in := at.statement()
	i := slices.IndexFunc(in.Operands, func(o ptxir.Operand) bool { return o.Kind == ptxir.Address })
	if i < 0 || len(in.Operands) != 2 || !in.Operands[i].HasRegister() || !in.Op.IsPlain() {
		return ptxir.Operand{}
	}
	base, offset := in.Operands[i].Reg(), in.Operands[i].Value
	for writer, isSet := writes[base]; isSet; writer, isSet = writes[base] {
		set := writer.statement()
		if len(f.of(base).writers) > 1 || set.Guard != nil || !l.precedes(writer, at) || !isSimple(set, 2, "mov") && !isSimple(set, 3, "add") ||
			!isOfAddresses(set) || !isScalar(set.Operands[1]) {
			return ptxir.Operand{}
		} else if set.Op.Name == "add" {
			step, isFixed := f.constant(set.Operands[2])
			if !isFixed || step != int64(int16(step)) {
				return ptxir.Operand{}
			}
			offset += step
		}
		base, at = set.Operands[1].Reg(), writer
	}
	if base.Local.Name[0] != '%' { // its declaration could not be moved up
		return ptxir.Operand{}
	}
	return ptxir.At(base.Operand(), offset)
}

func (a *accumulator) isSame(other *accumulator) bool {
	return a.hasBaseOf(other) && a.address.Value == other.address.Value && slices.Equal(a.op.Modifiers, other.op.Modifiers)
}

func (a *accumulator) hasBaseOf(other *accumulator) bool {
	return a.address.Kind == ptxir.Address && other.address.Kind == ptxir.Address && a.address.Reg() == other.address.Reg() && a.op.Space == other.op.Space
}

func (a *accumulator) end() int64 { return a.address.Value + a.op.Type().Size()*int64(a.op.Lanes) }

func (a *accumulator) mayOverlap(other *accumulator) bool {
	if a.hasBaseOf(other) {
		return a.address.Value < other.end() && other.address.Value < a.end()
	}
	// A store never goes to a kernel's parameters or to constant memory.
	mine, theirs := a.op.Space, other.op.Space
	return theirs != ptxir.ConstSpace && theirs != ptxir.ParamSpace && (mine == theirs || mine == ptxir.Generic || theirs == ptxir.Generic)
}

// fitsRegisters reports whether a move can stand for each access. A load or a store may also extend or truncate.
func (a *accumulator) fitsRegisters() bool {
	t := a.op.Type()
	if a.op.Space == ptxir.ParamSpace || !slices.Contains([]ptxir.Type{".b32", ".u32", ".s32", ".f32", ".b64", ".u64", ".s64", ".f64"}, t) {
		return false
	}
	return !slices.ContainsFunc(a.accesses, func(at position) bool {
		values := valuesOf(at.statement())
		return len(values) != a.op.Lanes || slices.ContainsFunc(values, func(o ptxir.Operand) bool {
			return o.Kind != ptxir.Integer && o.Kind != ptxir.Float && (!isScalar(o) || o.Bits() != t.Bits())
		})
	})
}

func valuesOf(access *ptxir.Statement) []ptxir.Operand {
	if access.Op.Name == "st" {
		return access.Values(1)
	}
	return access.Values(0)
}

// alwaysStores reports a store that runs before the loop can end. Then neither the load before the loop nor the store after it is a new access.
func (l *loop) alwaysStores(at position) bool {
	in := at.statement()
	return in.Op.Name == "st" && in.Guard == nil && !slices.ContainsFunc(l.reachedAround(at.block), func(block *ptxir.Block) bool { return !l.has(block) })
}

// useRegisters turns each access into moves.
func (l *loop) useRegisters(b *ptxir.Body) {
	moves := map[*ptxir.Statement][]*ptxir.Statement{}
	for _, a := range l.accumulators {
		for range a.op.Lanes {
			a.lanes = append(a.lanes, b.NewRegister(a.op.Type()))
		}
		for _, at := range a.accesses {
			in := at.statement()
			for i, value := range valuesOf(in) {
				move := ptxir.NewInstruction("mov"+string(a.op.Type()), value, a.lanes[i])
				if move.Guard = in.Clone().Guard; in.Op.Name == "st" {
					slices.Reverse(move.Operands)
				}
				moves[in] = append(moves[in], move)
			}
		}
	}
	for _, block := range l.blocks {
		var code []*ptxir.Statement
		for _, in := range block.Code {
			if code = append(code, moves[in]...); moves[in] == nil {
				code = append(code, in)
			}
		}
		block.Code = code
	}
}

// transfer returns a block that loads or stores all of a loop's accumulators, and goes on to next.
func (l *loop) transfer(name string, next *ptxir.Block) *ptxir.Block {
	block := &ptxir.Block{Next: next}
	for _, a := range l.accumulators {
		value := a.lanes[0]
		if len(a.lanes) > 1 {
			value = ptxir.Group(ptxir.Vector, slices.Clone(a.lanes)...)
		}
		in := ptxir.NewInstruction(name+a.op.Text[len(a.op.Name):], value, a.address)
		if name == "st" {
			slices.Reverse(in.Operands)
		}
		block.Code = append(block.Code, in)
	}
	return block
}

// addEdges puts the loads on the edges into the loops, and the stores on those out of them.
func addEdges(b *ptxir.Body, blocks []*ptxir.Block, within map[*ptxir.Block]*loop) {
	entries, bases := map[*ptxir.Block]*ptxir.Block{}, map[*ptxir.Local]bool{}
	for block, l := range within {
		if block == l.blocks[0] {
			entries[block] = l.transfer("ld", block)
		}
		for _, a := range l.accumulators {
			bases[a.address.Local] = true
		}
	}
	var out []*ptxir.Block
	for _, block := range blocks {
		if entries[block] != nil {
			out = append(out, entries[block])
		}
		out = append(out, block)
		for _, edge := range [...]**ptxir.Block{&block.Next, &block.Taken} {
			if *edge == nil || within[*edge] == within[block] {
				continue
			}
			if entries[*edge] != nil {
				*edge = entries[*edge]
			}
			if l := within[block]; l != nil {
				*edge = l.transfer("st", *edge)
				out = append(out, *edge)
			}
		}
	}
	b.SetBlocks(out)
	// A load may come before the declaration of its address.
	declaresBase := func(in *ptxir.Statement) bool { return in.Kind == ptxir.Declaration && bases[in.Local] }
	declarations := slices.DeleteFunc(slices.Clone(b.Statements), func(in *ptxir.Statement) bool { return !declaresBase(in) })
	b.Set(append(declarations, slices.DeleteFunc(b.Statements, declaresBase)...))
	dropUnused(b)
}
