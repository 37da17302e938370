package repair

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

func startsVariable(word string) bool {
	return slices.Contains([]string{".visible", ".weak", ".extern", ".common", ".global", ".const"}, word)
}

func restoreForwardNames(word string) func(*statement) {
	if !startsVariable(word) {
		return nil
	}
	return func(s *statement) { s.rest = strings.ReplaceAll(s.rest, ForwardSuffix, "") }
}

func signOffsets(word string) func(*statement) {
	if !startsVariable(word) {
		return nil
	}
	return func(s *statement) {
		if !strings.Contains(s.rest, "-") {
			return
		}
		terms := strings.Split(s.rest, "-")
		for i, term := range terms[:len(terms)-1] {
			if term != "" && !strings.ContainsAny(term[len(term)-1:], " {(+") {
				terms[i] += "+"
			}
		}
		s.rest = strings.Join(terms, "-")
	}
}

func synchroniseVote(word string) func(*statement) {
	mode, ok := strings.CutPrefix(word, "vote.")
	if !ok || strings.HasPrefix(mode, "sync.") {
		return nil
	}
	return withOperands("{ .reg .b32 %%voters; activemask.b32 %%voters; vote.sync." + mode + " %[1]s, %[2]s, %%voters; }")
}

func extendAfterLoad(word string) func(*statement) {
	load, isSigned := strings.CutSuffix(word, ".s8")
	if !isSigned || load != "ld.param" && load != "ld.param::func" {
		return nil
	}
	return func(s *statement) {
		if operands := s.operands(); len(operands) == 2 && registerBits(operands[0]) == 16 {
			s.replace(fmt.Sprintf("{ .reg .b16 %%byte; %s.u8 %%byte, %s; cvt.s16.s8 %s, %%byte; }", load, operands[1], operands[0]))
		}
	}
}

// wrapSigned16 computes without a sign, which gives the same bits. A subtraction
// counts too, since ptxas may find that it is from zero.
func wrapSigned16(word string) func(*statement) {
	switch word {
	case "sub.s16", "mad.lo.s16":
		return renameTo(strings.TrimSuffix(word, "s16") + "u16")
	case "neg.s16":
		return withOperands("sub.u16 %[1]s, 0, %[2]s;")
	case "abs.s16":
		return withOperands("{ .reg .b16 %%negated; sub.u16 %%negated, 0, %[2]s; max.s16 %[1]s, %%negated, %[2]s; }")
	}
	return nil
}

func spellOutNegation(word string) func(*statement) {
	if word != "neg.s32" {
		return nil
	}
	return withOperands("not.b32 %[1]s, %[2]s; add.s32 %[1]s, %[1]s, 1;")
}

// withOperands replaces a statement that has a result and one source.
func withOperands(format string) func(*statement) {
	return func(s *statement) {
		if operands := s.operands(); len(operands) == 2 {
			s.replace(fmt.Sprintf(format, operands[0], operands[1]))
		}
	}
}

// registerBits returns the width of one of LLVM's registers, and 0 for any other operand.
func registerBits(operand string) int {
	switch strings.TrimRight(operand, "0123456789") {
	case "%rs":
		return 16
	case "%r":
		return 32
	case "%rd":
		return 64
	}
	return 0
}

// narrowBeforeStore passes a float through an integer instruction, after which
// ptxas takes it for an integer.
func narrowBeforeStore(word string) func(*statement) {
	stored, _ := strconv.Atoi(strings.TrimLeft(word[strings.LastIndexByte(word, '.')+1:], "bus"))
	if !strings.HasPrefix(word, "st.") || stored == 0 || stored >= 64 {
		return nil
	}
	return func(s *statement) {
		if stored == 32 && !strings.Contains(s.rest[max(strings.IndexByte(s.rest, ']'), 0):], "%rd") {
			return // as most are
		}
		operands := s.operands()
		if len(operands) < 2 {
			return
		}
		values, narrowed := strings.Split(strings.Trim(operands[1], "{}"), ", "), ""
		if !slices.ContainsFunc(values, func(v string) bool { return registerBits(v) > stored && s.holdsFloat(v) }) {
			return
		}
		// A vector's registers must be of one width.
		for i, v := range values {
			if bits := registerBits(v); bits > 0 {
				values[i] = fmt.Sprint("%narrow", i)
				narrowed += fmt.Sprintf("cvt.u%d.u%d %s, %s; ", stored, bits, values[i], v)
			}
		}
		if operands[1] = strings.Join(values, ", "); len(values) > 1 {
			operands[1] = "{" + operands[1] + "}"
		}
		s.replace(fmt.Sprintf("{ .reg .b%d %%narrow<%d>; %s%s %s; }", max(stored, 16), len(values), narrowed, s.word, strings.Join(operands, ", ")))
	}
}

// widenByProduct multiplies by one, which ptxas does not take for a conversion.
func widenByProduct(word string) func(*statement) {
	if !strings.HasPrefix(word, "cvt.") {
		return nil
	}
	var sign byte
	var to, from int
	if n, _ := fmt.Sscanf(word, "cvt.%c%d.%c%d", &sign, &to, &sign, &from); n != 4 || sign != 'u' && sign != 's' || word[len("cvt.")] != sign || to <= from || from < 16 {
		return nil
	}
	return func(s *statement) {
		operands := s.operands()
		switch {
		case len(operands) != 2 || registerBits(operands[0]) != to || registerBits(operands[1]) != from || !s.holdsFloat(operands[1]):
		case to == 2*from:
			s.replace(fmt.Sprintf("mul.wide.%c%d %s, %s, 1;", sign, from, operands[0], operands[1]))
		default:
			s.replace(fmt.Sprintf("{ .reg .b32 %%wider; mul.wide.%[1]c16 %%wider, %[3]s, 1; mul.wide.%[1]c32 %[2]s, %%wider, 1; }", sign, operands[0], operands[1]))
		}
	}
}

func mentionsFloat(text []byte) bool {
	return bytes.Contains(text, []byte(".f")) || bytes.Contains(text, []byte(".bf16"))
}

// holdsFloat reports whether an instruction of the current function that
// mentions a type of float writes a register.
func (p *printed) holdsFloat(register string) bool {
	if p.floats != nil {
		return p.floats[register]
	}
	p.floats = map[string]bool{}
	body := p.body()
	if !mentionsFloat(body) {
		return false
	}
	for text := range bytes.SplitSeq(body, []byte(";")) {
		if !mentionsFloat(text) {
			continue
		}
		at := max(bytes.LastIndex(text, []byte(".f")), bytes.LastIndex(text, []byte(".bf16")))
		results := text[at+wordLength(text[at:]):]
		end := byte(',')
		if results = results[skipSpace(results):]; bytes.HasPrefix(results, []byte("{")) {
			end = '}'
		}
		results, _, _ = bytes.Cut(results, []byte{end})
		for name := range strings.FieldsFuncSeq(string(results), func(r rune) bool { return r <= ' ' || r == ',' || r == '{' }) {
			p.floats[name] = true
		}
	}
	return p.floats[register]
}
