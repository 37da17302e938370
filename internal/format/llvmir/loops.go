package llvmir

import "slices"

// kindLoop is the kind of attachment by which a branch back to a loop's header describes the loop.
const kindLoop = 18

// A loopHint is how a loop is to be unrolled.
type loopHint struct {
	latches []int // instructions
	name    string
	count   *Value // or nil
}

// Unroll has LLVM unroll a loop so many times: 0 for all its iterations, and 1 for not at all.
// It is the loop that comes back to one instruction without passing another, which comes before it.
// If there is none, nothing changes.
func (d *Definition) Unroll(before, within Inst, count int64) {
	predecessors, successors := d.Predecessors(), map[int][]int{}
	for to, sources := range predecessors {
		for _, from := range sources {
			successors[from] = append(successors[from], to)
		}
	}
	reach := func(edges map[int][]int) map[int]bool {
		seen := map[int]bool{}
		for work := slices.Clone(edges[within.Block()]); len(work) > 0; work = work[1:] {
			if block := work[0]; !seen[block] && block != before.Block() {
				seen[block], work = true, append(work, edges[block]...)
			}
		}
		return seen
	}
	ahead, behind := reach(successors), reach(predecessors)
	inLoop := func(block int) bool { return ahead[block] && behind[block] }
	isHeader := func(block int) bool {
		return inLoop(block) && slices.ContainsFunc(predecessors[block], func(from int) bool { return !inLoop(from) })
	}
	hint := loopHint{name: "llvm.loop.unroll.full"}
	if count == 1 {
		hint.name = "llvm.loop.unroll.disable"
	} else if count > 1 {
		hint.name, hint.count = "llvm.loop.unroll.count", new(Int(Integer(32), count))
	}
	for i, in := range d.body.insts {
		latch := Inst{d, i}
		if (in.code == instBranch || in.code == instSwitch) && inLoop(latch.Block()) && slices.ContainsFunc(successors[latch.Block()], isHeader) {
			hint.latches = append(hint.latches, i)
		}
	}
	if len(hint.latches) > 0 {
		d.body.hints = append(slices.Clip(d.body.hints), hint)
	}
}

func (c *extractor) gatherHints(b *body) {
	for _, hint := range b.hints {
		if v := hint.count; v != nil {
			c.operands[v] = c.makeConstant(v.Type, v.constant.code, v.constant.ops...)
		}
	}
}

// writeHints writes their nodes after all the others, from a number on, and returns the one for each latch.
func (w *bodyWriter) writeHints(next uint64) map[int]uint64 {
	if len(w.b.hints) == 0 {
		return nil
	}
	loops := map[int]uint64{}
	w.w.Enter(blockMetadata)
	for _, hint := range w.b.hints {
		// A tuple's operands are numbers plus one, as next is of the node just written.
		w.w.Text(mdString, hint.name)
		next++
		property := []uint64{next}
		if hint.count != nil {
			w.w.Record(mdValue, w.typeOf(hint.count.Type), w.valueNumber(hint.count))
			next++
			property = append(property, next)
		}
		w.w.Record(mdNode, property...)
		w.w.Record(mdDistinctNode, next+2, next+1)
		next += 2
		for _, latch := range hint.latches {
			loops[latch] = next - 1
		}
	}
	w.w.End()
	return loops
}
