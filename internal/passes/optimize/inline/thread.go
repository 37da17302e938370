package inline

import (
	"slices"
	"strings"

	"github.com/ptxlink/ptxlink/internal/format/ptxir"
)

// A function often returns whether it has set its other results, and its caller branches on that. Once it is inlined,
// the paths meet only to part again, and ptxas has to keep the results alive along the one that never set them.

// Limits on what is copied for one jump, in instructions. Moves are counted apart, since ptxas removes them.
const (
	mostThreaded      = 12
	mostThreadedMoves = 128
)

// ThreadReturns sends an inlined return whose result is a constant straight to the side of the branch that this picks.
func ThreadReturns(s *ptxir.Symbol) {
	b := s.Body()
	blocks := b.Blocks()
	if !slices.ContainsFunc(blocks, isReturn) {
		return
	}
	t := threader{flowOf(b), loopHeaders(blocks)}
	var out []*ptxir.Block
	for _, block := range blocks {
		out = append(out, block)
		for _, edge := range [...]**ptxir.Block{&block.Next, &block.Taken} {
			if shortcut := t.shortcut(block, *edge); shortcut != nil {
				*edge, out = shortcut, append(out, shortcut)
			}
		}
	}
	if len(out) == len(blocks) {
		return
	}
	setBlocks(b, out)
}

// setBlocks gives a body new blocks, less the code that none leads to. Registers are declared first, since code may have moved up.
func setBlocks(b *ptxir.Body, blocks []*ptxir.Block) {
	var declarations []*ptxir.Statement
	reached := reachable(blocks[0])
	for _, block := range blocks {
		var code []*ptxir.Statement
		for in, nested := range block.Nesting() {
			if !nested && isHoistable(in) {
				declarations = append(declarations, in)
			} else if reached[block] || nested || in.Kind != ptxir.Instruction && !isPragma(in) {
				code = append(code, in)
			}
		}
		if block.Code = code; !reached[block] {
			block.Taken, block.Next = nil, nil
		}
	}
	b.SetBlocks(blocks)
	b.Set(append(declarations, b.Statements...))
	dropUnused(b)
}

func reachable(entry *ptxir.Block) map[*ptxir.Block]bool {
	reached := map[*ptxir.Block]bool{}
	for work := []*ptxir.Block{entry}; len(work) > 0; work = work[1:] {
		if b := work[0]; !reached[b] {
			reached[b], work = true, append(work, b.Successors()...)
		}
	}
	return reached
}

func isReturn(b *ptxir.Block) bool {
	return b.Label != nil && strings.HasPrefix(b.Label.Name, "$L__"+returnStem)
}

func isPragma(in *ptxir.Statement) bool { return in.Kind == ptxir.Directive && in.Op.Name == ".pragma" }

// isHoistable picks the declarations that could hide nothing of the module's.
func isHoistable(in *ptxir.Statement) bool {
	return in.Kind == ptxir.Declaration && in.Local.Space == ptxir.RegisterSpace && in.Local.Name[0] == '%'
}

func loopHeaders(blocks []*ptxir.Block) map[*ptxir.Block]bool {
	headers, started, finished := map[*ptxir.Block]bool{}, make([]bool, len(blocks)), make([]bool, len(blocks))
	var visit func(*ptxir.Block)
	visit = func(b *ptxir.Block) {
		started[b.Index] = true
		for _, next := range b.Successors() {
			if !started[next.Index] {
				visit(next)
			} else if !finished[next.Index] {
				headers[next] = true
			}
		}
		finished[b.Index] = true
	}
	visit(blocks[0])
	return headers
}

type threader struct {
	flow
	headers map[*ptxir.Block]bool
}

// A trace knows which registers hold constants, at some point of one path.
type trace struct {
	flow
	values map[ptxir.Reg]int64
}

func (t trace) valueOf(o ptxir.Operand) (int64, bool) {
	if value, ok := t.values[o.Reg()]; ok && isScalar(o) {
		return value, true
	}
	return t.constant(o)
}

func (t trace) run(in *ptxir.Statement) {
	value, ok := fold(in, t.valueOf)
	for o := range in.Writes() {
		if delete(t.values, o.Reg()); ok && in.Guard == nil {
			t.values[o.Reg()] = value
		}
	}
}

// shortcut returns a block to take the place of an edge, or nil. Loops keep their one entry and their one way back.
func (t threader) shortcut(from, to *ptxir.Block) (found *ptxir.Block) {
	if to == nil || len(to.Predecessors) < 2 {
		return nil
	}
	path := trace{t.flow, map[ptxir.Reg]int64{}}
	for in, nested := range from.Nesting() {
		if nested && in.Kind == ptxir.Label { // it may branch within itself
			return nil
		}
		path.run(in)
	}
	var code []*ptxir.Statement
	others, returned, decided := 0, false, false
	for steps := 0; to != nil && !t.headers[to] && steps < mostThreadedMoves; steps++ {
		if decided && returned {
			found, decided = &ptxir.Block{Code: code, Next: to}, false
		}
		returned = returned || isReturn(to)
		for in, nested := range to.Nesting() {
			if !nested && (in.Kind == ptxir.Location || in.Kind == ptxir.Label || isHoistable(in)) {
				continue
			}
			if !in.Is("mov") {
				others++
			}
			if nested || !canCopy(in) || others > mostThreaded || len(code) > mostThreadedMoves {
				return found
			}
			path.run(in)
			code = append(code, in.Clone())
		}
		holds, known := path.valueOf(to.Test)
		switch {
		case to.Taken == nil:
			to = to.Next
		case !known:
			return found
		case (holds != 0) != to.Test.Negated:
			to, decided = to.Taken, returned
		default:
			to, decided = to.Next, returned
		}
	}
	return found
}

// canCopy leaves out what names a variable, whose declaration may come later.
func canCopy(in *ptxir.Statement) bool {
	for o := range in.Leaves() {
		if o.Local != nil && (!o.HasRegister() || o.Local.Name[0] != '%') {
			return false
		}
	}
	return in.Kind == ptxir.Instruction && in.Effects()&^(ptxir.Loads|ptxir.Stores) == 0
}
