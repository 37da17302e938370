package llvmir

import (
	"maps"
	"slices"
	"strings"
)

// A flow says where a function's values are used, as it was read.
type flow struct {
	users  map[uint32][]int
	blocks []int // of each instruction
}

func (b *body) findFlow() *flow {
	if b.flow != nil {
		return b.flow
	}
	b.flow = &flow{users: map[uint32][]int{}, blocks: make([]int, len(b.insts))}
	block := 0
	for i, in := range b.insts {
		for _, u := range b.usesOf(i) {
			if users := b.flow.users[u.id]; u.encoding != relativeNode && !in.class.isDebug() && (len(users) == 0 || users[len(users)-1] != i) {
				b.flow.users[u.id] = append(users, i)
			}
		}
		if b.flow.blocks[i] = block; slices.Contains([]uint8{instReturn, instBranch, instSwitch, instUnreachable}, in.code) {
			block++
		}
	}
	return b.flow
}

// Users returns the instructions that use a value, except those that an edit has removed.
func (d *Definition) Users(v Value) (users []Inst) {
	for _, i := range d.body.findFlow().users[v.id] {
		if !d.body.isRemoved(i) {
			users = append(users, Inst{d, i})
		}
	}
	return users
}

// Used reports whether another instruction uses the result.
func (in Inst) Used() bool {
	this := in.d.body.insts[in.i]
	return this.result && len(in.d.body.findFlow().users[this.value]) > 0
}

// Replaced reports whether an edit has put others in the instruction's place.
func (in Inst) Replaced() bool { return in.d.body.replacement(in.i) != nil }

// Block returns the number of the instruction's basic block.
func (in Inst) Block() int { return in.d.body.findFlow().blocks[in.i] }

// Result returns the value of an instruction that has one.
func (in Inst) Result() Value { return Value{id: in.d.body.insts[in.i].value, Type: in.Type()} }

// Param returns which of the function's parameters v is, from 0.
func (d *Definition) Param(v Value) (int, bool) {
	at := uint64(v.id) - uint64(d.m.valueCount())
	return int(at), v.isOriginal() && at < uint64(d.body.params)
}

// ParamValue returns the value of one of the function's parameters.
func (d *Definition) ParamValue(param int) Value {
	return Value{id: d.m.valueCount() + uint32(param), Type: d.m.TypeOf(d.global).Params()[param]}
}

// Indexes returns the path by which an ExtractValue gets its member.
func (in Inst) Indexes() []uint64 {
	b := in.d.body
	return slices.Clip(b.operands(in.i)[b.usesOf(in.i)[0].end(b.insts[in.i]):])
}

// edges yields each block of a function with each that it branches to, in order.
func (b *body) edges(yield func(from, to int) bool) {
	block := 0
	for i, in := range b.insts {
		first, end, step := 0, 0, 1
		switch in.code {
		case instBranch: // one or two blocks, and then the condition
			end = min(len(b.operands(i)), 2)
		case instSwitch: // a type, the value and the default, and then pairs of constant and block
			first, end, step = 2, len(b.operands(i)), 2
		case instReturn, instUnreachable:
		default:
			continue
		}
		for at := first; at < end; at += step {
			if !yield(block, int(b.operands(i)[at])) {
				return
			}
		}
		block++
	}
}

// Predecessors returns, for each basic block of a function, those that branch to it.
func (d *Definition) Predecessors() map[int][]int {
	predecessors := map[int][]int{}
	for from, to := range d.body.edges {
		predecessors[to] = append(predecessors[to], from)
	}
	return predecessors
}

// Loops reports whether a function has a loop, or copies or fills memory of a size that varies, which takes one.
func (d *Definition) Loops() bool {
	if d.body == nil {
		return false
	}
	for i, in := range d.body.insts {
		if call := (Inst{d, i}); in.code == instCall && strings.HasPrefix(call.CalleeName(), "llvm.mem") && call.Operands() > 3 {
			if _, fixed := d.Integer(call.Args()[2]); !fixed {
				return true
			}
		}
	}
	for from, to := range d.body.edges {
		if to <= from { // as one edge of any loop is, and many others
			return d.body.hasCycle()
		}
	}
	return false
}

// hasCycle takes away the blocks that nothing leads to, until only loops and what follows them are left.
func (b *body) hasCycle() bool {
	successors, entries := map[int][]int{}, map[int]int{}
	for from, to := range b.edges {
		successors[from] = append(successors[from], to)
		entries[to]++
	}
	free := slices.DeleteFunc(slices.Collect(maps.Keys(successors)), func(block int) bool { return entries[block] > 0 })
	for ; len(free) > 0; free = free[1:] {
		for _, to := range successors[free[0]] {
			if entries[to]--; entries[to] == 0 {
				free = append(free, to)
				delete(entries, to)
			}
		}
	}
	return len(entries) > 0
}

// BranchOnParams reports whether the branches that end some blocks depend only on the function's
// parameters and on constants, through arithmetic and phis. It does not ask which way a phi was reached.
func (d *Definition) BranchOnParams(blocks map[int]bool) bool {
	var work []Inst
	for i, in := range d.body.insts {
		if at := (Inst{d, i}); (in.code == instBranch || in.code == instSwitch) && blocks[at.Block()] {
			work = append(work, at)
		}
	}
	seen := map[int]bool{}
	for ; len(work) > 0; work = work[1:] {
		for _, v := range work[0].Args() {
			_, source := d.Source(v)
			if source.d == nil || seen[source.i] {
				continue
			}
			if !slices.Contains([]uint8{instBinary, instCast, instCompare, instSelect, instPhi, instExtractValue, instFreeze}, d.body.insts[source.i].code) {
				return false
			}
			seen[source.i], work = true, append(work, source)
		}
	}
	return true
}

// IsPureAsm reports whether a call is of inline assembly that claims to have no side effect.
func (in Inst) IsPureAsm() bool {
	c := in.d.constant(uint64(in.Target().id))
	if _, ok := in.Asm(); !ok {
		return false
	} else if c.code == constAsm {
		return field(c.ops, 1)&1 == 0
	}
	return field(c.ops, 0)&1 == 0
}

// From returns the block that one of a Phi's operands comes from.
func (in Inst) From(operand int) int {
	return int(field(in.d.body.operands(in.i), int(in.d.body.usesOf(in.i)[operand].op)+1))
}

// Branch returns the condition that ends a block, and the blocks that it leads to. It reports false for any other end.
func (d *Definition) Branch(block int) (condition Value, ifTrue, ifFalse int, ok bool) {
	next, _ := slices.BinarySearch(d.body.findFlow().blocks, block+1)
	for i := next - 1; i >= 0 && d.body.flow.blocks[i] == block; i-- {
		if ops := d.body.operands(i); d.body.insts[i].code == instBranch && len(ops) > 2 {
			return Inst{d, i}.Arg(0), int(ops[0]), int(ops[1]), true
		}
	}
	return condition, 0, 0, false
}
