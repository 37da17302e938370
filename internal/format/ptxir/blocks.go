package ptxir

import (
	"iter"
	"slices"
)

// A Block is a basic block. It goes to Taken if its Test holds, and else to Next. With neither, it ends the function.
type Block struct {
	Label *Local // nil if nothing names it
	// Code is all but its label and its last branches. A scope or an inline assembly lies whole within one block.
	Code        []*Statement
	Test        Operand
	Taken, Next *Block
	// NoUnroll asks ptxas not to unroll the loop that it starts.
	NoUnroll bool

	// These are as [Body.Blocks] found them.
	Index        int
	Predecessors []*Block
}

// Successors returns none, one or two.
func (b *Block) Successors() []*Block {
	return slices.DeleteFunc([]*Block{b.Taken, b.Next}, func(s *Block) bool { return s == nil })
}

const noUnroll = `"nounroll"`

// NoUnroll returns the directive that, after a loop's label, asks ptxas not to unroll it.
func NoUnroll() *Statement {
	return &Statement{Kind: Directive, Op: Op(".pragma"), Operands: []Operand{{Kind: Raw, Text: noUnroll}}}
}

// Blocks returns the body as a control-flow graph, with the entry first. It returns nil if there is a
// jump that it cannot follow: through a table, or out of a scope or an inline assembly.
func (b *Body) Blocks() []*Block {
	targets, ok := branchTargets(b.Statements)
	if !ok {
		return nil
	}
	current := &Block{} // nil after a branch
	falls, blocks := current, []*Block{current}
	start := func(next *Block) {
		if falls != nil {
			falls.Next = next
		}
		current, falls, blocks = next, next, append(blocks, next)
	}
	var waiting []*Statement // the locations and labels since a branch
	for in, nested := range nesting(b.Statements) {
		isBranch := !nested && in.Is("bra")
		switch {
		case in.Kind == Label && targets[in.Local] != nil:
			start(targets[in.Local])
			continue
		case current == nil && !nested && (in.Kind == Location || in.Kind == Label):
			waiting = append(waiting, in)
			continue
		case current == nil && (!isBranch || in.Guard != nil || falls == nil):
			start(&Block{})
		}
		falls.Code, waiting = append(falls.Code, waiting...), nil
		switch {
		case isBranch && in.Guard != nil:
			falls.Test, falls.Taken, current = *in.Guard, targets[in.Operands[0].Local], nil
		case isBranch:
			falls.Next, current, falls = targets[in.Operands[0].Local], nil, nil
		case !nested && in.Kind == Directive && in.Op.Name == ".pragma" && len(in.Operands) == 1 && in.Operands[0].Text == noUnroll:
			falls.NoUnroll = true
		default:
			if falls.Code = append(falls.Code, in); !nested && in.Guard == nil && in.Is("ret", "exit", "trap") {
				current, falls = nil, nil
			}
		}
	}
	if len(waiting) > 0 {
		start(&Block{Code: waiting})
	}
	for i, block := range blocks {
		block.Index = i
		for _, s := range block.Successors() {
			s.Predecessors = append(s.Predecessors, block)
		}
	}
	return blocks
}

// nesting yields each statement, and whether it belongs to a scope or an inline assembly.
func nesting(statements []*Statement) iter.Seq2[*Statement, bool] {
	return func(yield func(*Statement, bool) bool) {
		depth := 0
		for _, in := range statements {
			if in.Kind == Open {
				depth++
			}
			if !yield(in, depth > 0 || in.Assembly) {
				return
			}
			if in.Kind == Close {
				depth--
			}
		}
	}
}

// Nesting yields each of the block's statements, and whether it belongs to a scope or an inline assembly.
func (b *Block) Nesting() iter.Seq2[*Statement, bool] { return nesting(b.Code) }

// branchTargets returns a block for each label that an outermost branch goes to.
func branchTargets(statements []*Statement) (targets map[*Local]*Block, ok bool) {
	// A group is a run of nested statements, and 0 stands for the outermost.
	groupOf, group, groups := map[*Local]int{}, 0, 0
	type jump struct {
		to   *Local
		from int
	}
	var jumps []jump
	for in, nested := range nesting(statements) {
		if !nested {
			group = 0
		} else if group == 0 {
			groups++
			group = groups
		}
		switch {
		case in.Kind == Label:
			groupOf[in.Local] = group
		case in.Kind != Instruction || in.Op.Effects&Jumps == 0:
		case in.Op.Name == "brx", in.Op.Name == "bra" && len(in.Operands) != 1:
			return nil, false
		case in.Op.Name == "bra":
			jumps = append(jumps, jump{in.Operands[0].Local, group})
		}
	}
	targets = map[*Local]*Block{}
	for _, j := range jumps {
		if group, placed := groupOf[j.to]; !placed || group != j.from {
			return nil, false
		} else if group == 0 && targets[j.to] == nil {
			targets[j.to] = &Block{Label: j.to}
		}
	}
	return targets, true
}

// SetBlocks gives the body the code of some blocks, in their order, with the labels and branches that they need.
func (b *Body) SetBlocks(blocks []*Block) {
	branch := func(opcode string, to *Block) *Statement {
		if to.Label == nil {
			to.Label = b.NewLabel("block")
		}
		return NewInstruction(opcode, to.Label.Operand())
	}
	branches := make([][]*Statement, len(blocks))
	for i, block := range blocks {
		if block.Taken != nil {
			branches[i] = append(branches[i], branch("bra", block.Taken))
			branches[i][0].Guard = new(block.Test)
		}
		if block.Next != nil && (i+1 == len(blocks) || blocks[i+1] != block.Next) {
			branches[i] = append(branches[i], branch("bra.uni", block.Next))
		}
	}
	statements := make([]*Statement, 0, len(b.Statements)*3/2)
	for i, block := range blocks {
		if block.Label != nil {
			statements = append(statements, Declare(block.Label))
		}
		if block.NoUnroll {
			statements = append(statements, NoUnroll())
		}
		statements = append(append(statements, block.Code...), branches[i]...)
	}
	b.Set(statements)
}
