package lower

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/ptxlink/ptxlink/internal/diag"
	"github.com/ptxlink/ptxlink/internal/format/llvmir"
	"github.com/ptxlink/ptxlink/internal/format/ptxir"
	"github.com/ptxlink/ptxlink/internal/format/template"
	"github.com/ptxlink/ptxlink/internal/passes/pass"
)

// InlinePTX is needed since stable Rust has no asm! for the GPU. The assembly takes the very place of
// the call, so it costs no more than asm! does where nothing is inlined.
var InlinePTX = &pass.Pass{
	Name: "inline-ptx", Kind: pass.Lower,
	Summary: "turns each ptx! into inline assembly",
	Example: pass.Example{Before: "__ptxlink_asm…(x)", After: `asm "shl.b64 …"(x)`},
	Steps:   []pass.Step{{Stage: pass.Reading, On: pass.On(llvmir.Call), Instruction: expandTemplate}},
}

var escapeDollars = strings.NewReplacer("$", "$$").Replace

// A bound is an operand of a template, with what a call gives for it.
type bound struct {
	template.Operand
	value     llvmir.Value
	registers int
	constant  int64
}

func expandTemplate(s *pass.Site, in llvmir.Inst) {
	name := in.CalleeName()
	if !strings.HasPrefix(name, template.Prefix) {
		return
	}
	t, err := template.Parse(name)
	var operands []bound
	if err == nil {
		operands, err = bindOperands(s, in, t)
	}
	if err == nil {
		err = checkTemplate(s, t, operands)
	}
	if err != nil {
		e := diag.As(err)
		if e.Message = t.Site + ": " + e.Message; errors.Is(err, template.ErrNewer) {
			e.Help = "upgrade ptxlink"
		}
		s.Mistakes = append(s.Mistakes, e)
		return
	}
	site := callerOf(s, in.Args()[0], t.Site)
	writeAssembly(in, t, operands, escapeDollars(ptxir.SiteComment(strings.ReplaceAll(site, "\n", " "))))
	if slices.ContainsFunc(t.Operands, func(o template.Operand) bool { return o.IsConstant() || o.IsArray }) {
		dropMergeFence(in)
	}
	s.Expanded = true
}

// bindOperands matches a call's arguments and result with a template's operands.
func bindOperands(s *pass.Site, in llvmir.Inst, t template.Template) (operands []bound, err error) {
	const mostRegisters = 1 << 10 // in an array; a thread has 255
	args := in.Args()
	take := func() llvmir.Value {
		if len(args) == 0 {
			err = template.ErrNewer
			return llvmir.Zero(llvmir.Void)
		}
		v := args[0]
		args = args[1:]
		return v
	}
	number := func() int64 {
		n, ok := s.Integer(take())
		if !ok && err == nil {
			err = &diag.Error{Message: "the compiler has made a variable of a constant of this ptx!", Help: "build with ptxlink-build, or set RUSTC_WRAPPER=ptxlink"}
		}
		return n
	}
	take() // the location
	for _, o := range t.Operands {
		b := bound{Operand: o, registers: 1}
		if o.IsConstant() {
			b.constant, b.registers = number(), 0
		} else if o.IsArray {
			n := number()
			if b.registers = int(n); err == nil && (n < 1 || n > mostRegisters) {
				return nil, fmt.Errorf("an operand of this ptx! is an array of %d registers, where it may have 1 to %d", n, mostRegisters)
			}
		}
		if o.Reads {
			if b.value = take(); err == nil && !b.isPassedAs(b.value.Type) {
				err = template.ErrNewer
			}
		}
		operands = append(operands, b)
	}
	if err == nil && (len(args) > 0 || !returnsOutputs(in.Type(), operands)) {
		err = template.ErrNewer
	}
	return operands, err
}

// isPassedAs reports whether a type is one that rustc gives the operand.
func (b bound) isPassedAs(t *llvmir.Type) bool {
	if b.IsArray {
		return t.Members() == b.registers && areWords(t) && t.Member(0).Bits == b.Class.Bits
	}
	if t.Members() == 1 { // a struct of one word
		t = t.Member(0)
	}
	return t.Kind == llvmir.PointerType && b.Class.Bits == 64 || (t.Kind == llvmir.IntegerType || t.Kind == llvmir.FloatType) && t.Bits <= b.Class.Bits
}

// areWords reports whether an aggregate is integers of one type, which is how rustc passes any.
func areWords(t *llvmir.Type) bool {
	return t.Members() > 0 && !slices.ContainsFunc(t.Elems, func(e *llvmir.Type) bool { return e.Kind != llvmir.IntegerType || e.Bits != t.Elems[0].Bits })
}

// A slot is where an output's register goes among the bits of the result.
type slot struct{ at, bits uint64 }

func slotsOf(operands []bound) (slots []slot) {
	end := uint64(0)
	for _, o := range operands {
		for i, size := 0, max(o.Class.Bits, 8); o.Writes && i < o.registers; i++ {
			at := (end + size - 1) / size * size
			slots, end = append(slots, slot{at, o.Class.Bits}), at+size
		}
	}
	return slots
}

func returnsOutputs(result *llvmir.Type, operands []bound) bool {
	slots := slotsOf(operands)
	switch {
	case len(slots) == 0:
		return result.Kind == llvmir.VoidType
	case len(slots) == 1:
		return bound{Operand: template.Operand{Class: template.Class{Bits: slots[0].bits}}}.isPassedAs(result)
	case !areWords(result):
		return false
	}
	word := result.Member(0).Bits
	return slots[len(slots)-1].at/word == uint64(result.Members()-1) && !slices.ContainsFunc(slots, func(s slot) bool { return s.bits > word })
}

// spell returns each operand as it is written, given the name of each register in turn: first the outputs', then the inputs'.
func spell(operands []bound, register func(number int) string) []string {
	spellings, next := make([]string, len(operands)), 0
	for _, outputs := range [...]bool{true, false} {
		for i, o := range operands {
			if o.Writes != outputs {
				continue
			}
			names := make([]string, o.registers)
			for j := range names {
				names[j], next = register(next), next+1
			}
			if spellings[i] = strings.Join(names, ", "); o.IsArray {
				spellings[i] = "{" + spellings[i] + "}"
			} else if o.IsConstant() {
				spellings[i] = strconv.FormatInt(o.constant, 10)
			}
		}
	}
	return spellings
}

// checkTemplate parses the PTX now, while it is known whose it is.
func checkTemplate(s *pass.Site, t template.Template, operands []bound) error {
	text, err := t.Fill(spell(operands, func(n int) string { return "%operand" + strconv.Itoa(n) }), strings.Clone)
	if err != nil {
		return err
	}
	names, err := ptxir.ReadAssembly(text)
	if syntax, ok := errors.AsType[*ptxir.SyntaxError](err); ok {
		lines := strings.Split(strings.TrimRight(text, " \t\n"), "\n")
		e := &diag.Error{Message: "this ptx! is not PTX: " + syntax.Msg, Help: "end each instruction with a semicolon, and close each {{ in the same ptx!"}
		if syntax.Line > len(lines) {
			e.Message = "this ptx! is not PTX: it lacks a last semicolon, or its braces do not match"
		}
		e.Notes = []string{fmt.Sprintf("at  %.200s", strings.TrimSpace(lines[min(syntax.Line, len(lines))-1]))}
		return e
	} else if err != nil {
		return err
	}
	known := ptxir.InstructionNames()
	for _, name := range names {
		// It is no error, since a later PTX may have it.
		if !slices.Contains(known, name) {
			nearest := slices.MinFunc(known, func(a, b string) int {
				return levenshtein.ComputeDistance(a, name) - levenshtein.ComputeDistance(b, name)
			})
			s.Doubts = append(s.Doubts, &diag.Error{Message: fmt.Sprintf("%s: %s is no instruction that ptxlink knows", t.Site, name), Help: "did you mean " + nearest + "?"})
		}
	}
	return nil
}

func writeAssembly(in llvmir.Inst, t template.Template, operands []bound, comment string) {
	b := in.Replace()
	var outputs, inputs, ties []string
	var results []*llvmir.Type
	var args, tied []llvmir.Value
	for _, o := range operands {
		class := llvmir.Integer(o.Class.Bits)
		for i := range o.registers {
			var v llvmir.Value
			if o.Reads && o.IsArray {
				v = b.Extract(o.value, i)
			} else if o.Reads {
				v = toRegister(b, o.value, class)
			}
			if !o.Writes {
				inputs, args = append(inputs, o.Class.Constraint), append(args, v)
				continue
			}
			if o.Reads {
				ties, tied = append(ties, strconv.Itoa(len(outputs))), append(tied, v)
			}
			outputs, results = append(outputs, map[bool]string{true: "=", false: "=&"}[o.Late]+o.Class.Constraint), append(results, class)
		}
	}
	result := llvmir.Void
	if len(results) == 1 {
		result = results[0]
	} else if len(results) > 1 {
		result = llvmir.Struct(results...)
	}
	text, _ := t.Fill(spell(operands, func(n int) string { return fmt.Sprintf("${%d}", n) }), escapeDollars) // checkTemplate has filled it once
	asm := llvmir.Asm{Text: text, Constraints: strings.Join(slices.Concat(outputs, inputs, ties), ",")}
	all := b.AssembleWith(asm, comment, llvmir.Effect{Pure: t.Pure, NoMemory: t.NoMemory}, result, append(args, tied...)...)
	switch t := in.Type(); {
	case len(results) > 1:
		packOutputs(b, all, slotsOf(operands), t)
	case t.Members() == 1:
		b.Gather(t, []llvmir.Value{fromRegister(b, all, t.Member(0))})
	case len(results) == 1:
		fromRegister(b, all, t)
	}
}

// toRegister leaves a pointer one, so that LLVM sees which memory the assembly is given.
func toRegister(b llvmir.Builder, v llvmir.Value, class *llvmir.Type) llvmir.Value {
	if v.Type.Members() == 1 {
		v = b.Extract(v, 0)
	}
	if v.Type.Kind == llvmir.FloatType {
		v = b.Cast(llvmir.BitCast, v, llvmir.Integer(v.Type.Bits))
	}
	if v.Type.Kind == llvmir.IntegerType && v.Type.Bits < class.Bits {
		v = b.Cast(llvmir.ZeroExtend, v, class)
	}
	return v
}

func fromRegister(b llvmir.Builder, v llvmir.Value, t *llvmir.Type) llvmir.Value {
	if t.Kind == llvmir.PointerType {
		return b.Cast(llvmir.IntToPointer, v, t)
	}
	if t.Bits < v.Type.Bits {
		v = b.Cast(llvmir.Truncate, v, llvmir.Integer(t.Bits))
	}
	if t.Kind == llvmir.FloatType {
		v = b.Cast(llvmir.BitCast, v, t)
	}
	return v
}

// packOutputs makes the words in which rustc expects a struct.
func packOutputs(b llvmir.Builder, all llvmir.Value, slots []slot, result *llvmir.Type) {
	word, words := result.Member(0), make([]llvmir.Value, result.Members())
	for i, s := range slots {
		v := toRegister(b, b.Extract(all, i), word)
		if s.at%word.Bits != 0 {
			v = b.Or(words[s.at/word.Bits], b.Shift(llvmir.ShiftLeft, v, llvmir.Int(word, int64(s.at%word.Bits))))
		}
		words[s.at/word.Bits] = v
	}
	b.Gather(result, words)
}

// callerOf reads a core::panic::Location, which is that of the user's call where the ptx! is in
// a function that is inlined and has #[track_caller]. It returns the macro's own site if it cannot.
func callerOf(s *pass.Site, location llvmir.Value, own string) string {
	// Without optimisation, Location::caller is a call that returns its argument.
	if op, call := s.Source(location); op == llvmir.Call && strings.Contains(call.CalleeName(), "8Location6caller") && len(call.Args()) == 1 && len(s.Users(location)) == 1 {
		location = call.Args()[0]
		call.Replace().Copy(llvmir.Zero(call.Type()))
	}
	bytesAt := func(a llvmir.Address) (data []byte, pointer llvmir.Address) {
		const most = 1 << 12
		if pointer.Global = -1; a.Global < 0 || a.Offset != 0 || s.Module().Globals[a.Global].Kind != llvmir.Variable || !s.Module().Globals[a.Global].Defined {
			return nil, pointer
		}
		image, err := s.Module().Image(a.Global, s.Module().Layout())
		if err != nil || image.Size > most {
			return nil, pointer
		}
		data = make([]byte, image.Size)
		for _, p := range image.Pieces {
			if copy(data[min(p.At, image.Size):], p.Bytes); p.Bytes == nil && p.At == 0 {
				pointer = p.Address
			}
		}
		return data, pointer
	}
	address, ok := s.AddressOf(location)
	if !ok {
		return own
	}
	// It holds the address and the length of the file's name, the line and the column.
	fields, name := bytesAt(address)
	file, _ := bytesAt(name)
	if len(fields) != 24 || binary.LittleEndian.Uint64(fields[8:]) > uint64(len(file)) {
		return own
	}
	return fmt.Sprintf("%s:%d:%d", file[:binary.LittleEndian.Uint64(fields[8:])], binary.LittleEndian.Uint32(fields[16:]), binary.LittleEndian.Uint32(fields[20:]))
}

// dropMergeFence removes the black_box(()) that follows a ptx! with constants. It has kept
// rustc from merging two calls with different constants into one, with a select between them.
func dropMergeFence(after llvmir.Inst) {
	for in := range after.LaterCalls() {
		asm, isAsm := in.Asm()
		if strings.HasPrefix(in.CalleeName(), template.Prefix) {
			return
		} else if (isAsm && asm.Text == "" || strings.Contains(in.CalleeName(), "4hint9black_box")) && len(in.Args()) == 0 && in.Type().Kind == llvmir.VoidType {
			in.Remove()
			return
		}
	}
}
