package ptxir

import (
	"slices"
	"strings"
)

// A Summary is what can be known of a symbol without parsing it again. It covers inline assembly too.
type Summary struct {
	Instructions int
	// LongestRun is the most instructions that follow each other with no branch between.
	LongestRun int
	// Effects are those of all its opcodes.
	Effects Effects
	Needs   Needs
	// SharedSize and FrameSize are the bytes of .shared and of .local that a function declares within itself.
	SharedSize, FrameSize int64
	// Allocates is set if it has an alloca, which FrameSize does not count.
	Allocates bool
	// UsesShared is set if it declares shared memory, or has an instruction for that space.
	UsesShared bool
	// These are set if it declares such a variable, of which all calls share one.
	DeclaresGlobal, DeclaresConstant bool
	// StoresOffStack is set if it may write to memory other than its stack and its parameters.
	StoresOffStack bool
	// IndirectCalls has the layout of each kind of call that it makes through a pointer.
	IndirectCalls []Layout
	// OpaqueCalls is set if one of those has no prototype, or is in inline assembly.
	OpaqueCalls bool
	// SpecialRegisters are those that it reads, such as "%tid" and "%envreg1".
	SpecialRegisters []string

	mentions []mention // names that none of its own scopes declares
	files    []span    // file numbers in .loc directives
	citable  []string  // the labels, parameters and variables that DWARF may cite
	labels   []string  // other than those that compilers number, as $L__BB0_1
}

// A mention is one use of a name. It is what a relocation is to machine code.
type mention struct {
	name   string
	at     int
	called bool
}

func (m mention) span() span { return span{m.at, m.at + len(m.name)} }

// CallsIndirectly reports whether it has any call through a pointer.
func (s *Summary) CallsIndirectly() bool { return len(s.IndirectCalls) > 0 || s.OpaqueCalls }

func summarise(b *Body, textStart int) (s Summary) {
	for _, params := range [...][]*Local{b.Results, b.Params} {
		for _, l := range params {
			s.declare(l)
		}
	}
	run := 0
	for _, in := range b.Statements {
		var callee *Operand
		if in.Local != nil {
			s.declare(in.Local)
		} else if in.Kind == Instruction {
			callee, run = s.instruction(in), run+1
			if s.LongestRun = max(s.LongestRun, run); in.Op.Effects&Jumps != 0 {
				run = 0
			}
		}
		if in.Guard != nil && in.Guard.Local == nil {
			s.operand(in.Guard, textStart, false)
		}
		for i := range in.Operands {
			if o := &in.Operands[i]; o.Local == nil {
				s.operand(o, textStart, o == callee)
			}
		}
	}
	return s
}

func (s *Summary) declare(l *Local) {
	switch l.Space {
	case Generic:
		if !strings.HasPrefix(l.Name, "$L__") {
			s.labels = append(s.labels, l.Name)
		}
	case SharedSpace:
		s.SharedSize, s.UsesShared = min(s.SharedSize+l.Size, maxInteger), true
	case LocalSpace:
		s.FrameSize = min(s.FrameSize+l.Size, maxInteger)
	case GlobalSpace:
		s.DeclaresGlobal = true
	case ConstSpace:
		s.DeclaresConstant = true
	}
	if l.Name[0] != '%' && (l.Space != ParamSpace || l.Formal) {
		s.citable = append(s.citable, l.Name)
	}
}

// instruction returns what in calls, or nil.
func (s *Summary) instruction(in *Statement) (callee *Operand) {
	op := in.Op
	s.Instructions, s.Effects, s.UsesShared = s.Instructions+1, s.Effects|op.Effects, s.UsesShared || op.shared
	if op.Effects&(Stores|Opaque) != 0 && op.Space != LocalSpace && op.Space != ParamSpace {
		s.StoresOffStack = true
	}
	if op.Needs.PTX.Major != 0 {
		s.Allocates = s.Allocates || op.Name == "alloca"
		s.Needs.add(op.Needs)
	}
	if op.Effects&Calls == 0 {
		return nil
	}
	call, ok := in.Call()
	if ok && call.Callee.Symbol() != "" {
		return call.Callee
	}
	prototype := call.Prototype()
	if s.OpaqueCalls = s.OpaqueCalls || prototype == nil || in.Assembly; prototype != nil {
		if layout := prototype.Layout(); !slices.Contains(s.IndirectCalls, layout) {
			s.IndirectCalls = append(s.IndirectCalls, layout)
		}
	}
	return nil
}

func (s *Summary) operand(o *Operand, textStart int, called bool) {
	switch {
	case o.Kind == File:
		s.files = append(s.files, span{o.at, o.at + len(o.Text)}.shift(-textStart))
	case o.Kind == Special && !slices.Contains(s.SpecialRegisters, o.Text):
		s.SpecialRegisters = append(s.SpecialRegisters, o.Text)
		if i := slices.IndexFunc(newRegisters[:], func(r since) bool { return r.modifiers == o.Text }); i >= 0 {
			s.Needs.add(newRegisters[i].needs(o.Text))
		}
	case o.Symbol() != "":
		s.mentions = append(s.mentions, mention{o.Text, o.at - textStart, called})
	}
	for i := range o.Elements {
		s.operand(&o.Elements[i], textStart, false)
	}
}
