package ptxir

import (
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/ptxlink/ptxlink/internal/target"
)

// Effects are what an instruction does besides setting its results. One that has none may run when it would not have.
type Effects uint16

// The effects.
const (
	Loads Effects = 1 << iota
	Stores
	// Ordered must stay in its place among others: it is volatile or atomic, a fence, or uses the carry flag or a clock.
	Ordered
	Jumps
	Calls
	// Yields lets other threads of the warp run.
	Yields
	// Barrier waits for threads of other warps.
	Barrier
	// Convergent works with other threads of the warp.
	Convergent
	// Aligned needs all threads of the warp to run this very instruction.
	Aligned
	// Opaque may do anything.
	Opaque
)

// An Opcode is an instruction's name with its modifiers. It is shared, and must not be changed.
type Opcode struct {
	Text      string   // "ld.global.v2.u32"
	Name      string   // "ld"
	Modifiers []string // ".global", ".v2", ".u32"
	Types     []Type   // the modifiers that are types
	Space     Space    // the first that a modifier names
	Lanes     int      // 2 for .v2, and 1 if it is no vector
	Effects   Effects
	// HasResult is set if it sets its first operand.
	HasResult bool
	Needs     Needs

	operands     string // as in the table
	operandTypes []Type
	shared       bool // some modifier names shared memory
}

// Needs are what some code asks of its module's header.
type Needs struct {
	PTX target.PTX // zero if any version will do
	SM  int
	// Instruction is one that needs that GPU.
	Instruction string
	// Specific is set if some instruction is only in targets with a suffix.
	Specific bool
}

func (n *Needs) add(other Needs) {
	n.Specific = n.Specific || other.Specific
	if n.PTX = target.Newer(n.PTX, other.PTX); other.SM > n.SM {
		n.SM, n.Instruction = other.SM, other.Instruction
	}
}

func (s since) needs(instruction string) Needs {
	return Needs{PTX: target.DecodePTX(s.ptx), SM: s.sm, Instruction: instruction}
}

// Has reports whether op has any of some modifiers.
func (op *Opcode) Has(modifiers ...string) bool {
	return slices.ContainsFunc(op.Modifiers, func(m string) bool { return slices.Contains(modifiers, m) })
}

// Type returns the last of op's types, or "".
func (op *Opcode) Type() Type {
	if len(op.Types) == 0 {
		return ""
	}
	return op.Types[len(op.Types)-1]
}

// OperandType returns the type in which op takes or gives an operand, or "" if that is not known.
func (op *Opcode) OperandType(i int) Type {
	if i >= len(op.operandTypes) {
		return ""
	}
	return op.operandTypes[i]
}

// TakesWider reports whether op's registers may be wider than their types, as it extends or truncates them.
func (op *Opcode) TakesWider() bool {
	return op.Name == "ld" || op.Name == "st" || op.Name == "cvt" || op.Name == "ldu"
}

// IsPlain reports whether op has no modifier but its space, its vector and its type.
func (op *Opcode) IsPlain() bool {
	others := len(op.Modifiers) - len(op.Types)
	if op.Space != Generic {
		others--
	}
	if op.Lanes > 1 {
		others--
	}
	return others == 0
}

// InSpace returns a load or a store for another space.
func (op *Opcode) InSpace(space Space) *Opcode {
	modifiers := slices.Clone(op.Modifiers)
	if i := slices.IndexFunc(modifiers, func(m string) bool { return spaceOf(m) != Generic }); i >= 0 {
		modifiers[i] = string(space)
	} else {
		modifiers = slices.Insert(modifiers, 0, string(space))
	}
	return Op(op.Name + strings.Join(modifiers, ""))
}

// WithType returns op with another last type.
func (op *Opcode) WithType(t Type) *Opcode {
	at := strings.LastIndex(op.Text, string(op.Type()))
	return Op(op.Text[:at] + string(t) + op.Text[at+len(op.Type()):])
}

// A program has some hundreds of opcodes. The bound is for a process that reads many strange ones.
const mostOpcodes = 1 << 13

var (
	opcodes     sync.Map
	opcodeCount atomic.Int32
)

// Op returns the opcode that text spells.
func Op(text string) *Opcode {
	if op, ok := opcodes.Load(text); ok {
		return op.(*Opcode)
	}
	op := newOpcode(strings.Clone(text))
	if len(text) < 128 && opcodeCount.Load() < mostOpcodes {
		opcodeCount.Add(1)
		opcodes.Store(op.Text, op)
	}
	return op
}

func newOpcode(text string) *Opcode {
	op := &Opcode{Text: text, Lanes: 1}
	for start, end := 0, 1; start < len(text); end++ {
		if end == len(text) || text[end] == '.' {
			op.addWord(text[start:end])
			start = end
		}
	}
	row := instruction{effects: Opaque}
	if i := slices.IndexFunc(instructions[:], func(row instruction) bool { return row.name == op.Name }); i >= 0 {
		row = instructions[i]
	}
	op.operands, op.Effects = row.operands, row.effects
	op.refine()
	op.HasResult = op.operands != "" && op.operands[0] != 'A' && op.operands[0] != '-'
	op.typeOperands()
	for _, table := range [...][]since{row.since, anyInstruction} {
		for _, s := range table {
			if op.hasAll(s.modifiers) {
				op.Needs.add(s.needs(text))
			}
		}
	}
	_, op.Needs.Specific = specificOf(op.Name)
	if op.Name == "fence" && op.hasAll("tensormap::") {
		op.Needs.PTX = target.DecodePTX(83) // its .release and .acquire are older than those of other fences
	}
	return op
}

func (op *Opcode) addWord(word string) {
	if op.Name == "" {
		op.Name = word
		return
	}
	switch op.Modifiers = append(op.Modifiers, word); {
	case isType(word):
		op.Types = append(op.Types, Type(word))
	case word == ".v2" || word == ".v4" || word == ".v8":
		op.Lanes = int(word[2] - '0')
	case op.Space == Generic:
		op.Space = spaceOf(word)
	}
	op.shared = op.shared || spaceOf(word) == SharedSpace
}

// refine adds what the modifiers say to what the table does.
func (op *Opcode) refine() {
	if op.Has(".volatile", ".relaxed", ".acquire", ".release", ".mmio", ".cc") {
		op.Effects |= Ordered
	}
	if op.Has(".aligned") || op.Name == "bar" && !op.Has(".warp") {
		op.Effects |= Aligned
	}
	switch {
	case op.Name == "bar" && op.Has(".warp"):
		op.Effects = Convergent | Ordered
	case op.Effects&Barrier != 0 && op.Has(".red"):
		op.operands = "T-"
	case op.Name == "st" && op.Has(".async", ".bulk"), op.Name == "red" && op.Has(".async"):
		op.Effects, op.operands = Opaque, ""
	case op.Name == "cvt" && len(op.Types) == 2 && strings.HasSuffix(string(op.Types[0]), "x2") && op.Types[1] == F32:
		op.operands = "DSS"
	case op.Name == "atom" && op.Has(".cas"):
		op.operands = "TATT"
	}
}

// typeOperands gives none to a form with more types than the table expects, such as add.f32.bf16.
func (op *Opcode) typeOperands() {
	expected := 1
	if strings.Contains(op.operands, "D") {
		expected = 2
	}
	if len(op.Types) != expected {
		return
	}
	op.operandTypes = make([]Type, len(op.operands))
	for i, letter := range []byte(op.operands) {
		t := op.Type()
		switch letter {
		case 'T', 'S':
		case 'W':
			if op.Has(".wide") {
				t = t[:2] + Untyped(2 * t.Bits())[2:]
			}
		case 'D':
			t = op.Types[0]
		case 'U':
			t = U32
		case 'P':
			t = Pred
		default:
			t = ""
		}
		op.operandTypes[i] = t
	}
}

func (op *Opcode) hasAll(modifiers string) bool {
	for want := range strings.FieldsSeq(modifiers) {
		if !slices.ContainsFunc(op.Modifiers, func(m string) bool {
			return m[1:] == want || strings.HasSuffix(want, "::") && strings.HasPrefix(m[1:], want)
		}) {
			return false
		}
	}
	return true
}

// isSpecialRegister reports whether name is one that PTX predefines.
func isSpecialRegister(name string) bool {
	if len(name) < len("%tid") || name[0] != '%' {
		return false
	}
	switch base, number := splitNumber(name); base {
	case "%envreg", "%pm", "%pm0_", "%pm1_", "%pm2_", "%pm3_", "%pm4_", "%pm5_", "%pm6_", "%pm7_",
		"%clock", "%reserved_smem_offset_":
		return len(number) <= 2
	case "%tid", "%ntid", "%ctaid", "%nctaid", "%laneid", "%warpid", "%nwarpid", "%smid", "%nsmid", "%gridid",
		"%is_explicit_cluster", "%clusterid", "%nclusterid", "%cluster_ctaid", "%cluster_nctaid",
		"%cluster_ctarank", "%cluster_nctarank",
		"%lanemask_eq", "%lanemask_le", "%lanemask_lt", "%lanemask_ge", "%lanemask_gt",
		"%clock_hi", "%globaltimer", "%globaltimer_lo", "%globaltimer_hi",
		"%reserved_smem_offset_begin", "%reserved_smem_offset_end", "%reserved_smem_offset_cap",
		"%total_smem_size", "%aggr_smem_size", "%dynamic_smem_size", "%current_graph_exec":
		return number == ""
	}
	return false
}

// changesWithTime reports whether two reads of a special register may differ.
func changesWithTime(special string) bool {
	return strings.HasPrefix(special, "%clock") || strings.HasPrefix(special, "%globaltimer") || strings.HasPrefix(special, "%pm") ||
		special == "%warpid" || special == "%smid"
}

// splitNumber splits "%r12" into "%r" and "12".
func splitNumber(name string) (base, number string) {
	i := len(name)
	for i > 0 && classes[name[i-1]] == classDigit {
		i--
	}
	return name[:i], name[i:]
}
