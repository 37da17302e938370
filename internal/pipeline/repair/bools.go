package repair

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// ptxas remembers that a register was chosen from 0 and 1, but not in which type. So as it converts a
// float whose bits are a bool's, as from_bits(b as u32) has, it may take that float to be 1.0.

// copiesByPermuting copy a register of each width, by way of an instruction that ptxas does not see through.
var copiesByPermuting = map[string]string{
	"16": ".reg .b16 %[1]s; .reg .b32 %[1]s_low; cvt.u32.u16 %[1]s_low, %[2]s; prmt.b32 %[1]s_low, %[1]s_low, 0, 0x3210; cvt.u16.u32 %[1]s, %[1]s_low; ",
	"32": ".reg .b32 %[1]s; prmt.b32 %[1]s, %[2]s, 0, 0x3210; ",
	"64": ".reg .b64 %[1]s; .reg .b32 %[1]s_low, %[1]s_high; mov.b64 {%[1]s_low, %[1]s_high}, %[2]s; prmt.b32 %[1]s_low, %[1]s_low, 0, 0x3210; mov.b64 %[1]s, {%[1]s_low, %[1]s_high}; ",
}

func hideBoolBits(word string) func(*statement) {
	bits, isFloat := strings.CutPrefix(strings.TrimPrefix(word[strings.LastIndexByte(word, '.')+1:], "b"), "f")
	if !strings.HasPrefix(word, "cvt.") || !isFloat || copiesByPermuting[bits] == "" {
		return nil
	}
	return func(s *statement) {
		operands, copies := s.operands(), ""
		for i := 1; i < len(operands); i++ {
			if name := "%bits" + strconv.Itoa(i); s.mayHoldBool(operands[i]) {
				copies, operands[i] = copies+fmt.Sprintf(copiesByPermuting[bits], name, operands[i]), name
			}
		}
		if copies != "" {
			s.replace(fmt.Sprintf("{ %s%s %s; }", copies, s.word, strings.Join(operands, ", ")))
		}
	}
}

// mayHoldBool reports whether the current function makes a register from a choice of 0 and 1, with no arithmetic on floats.
func (p *printed) mayHoldBool(register string) bool {
	if p.bools == nil {
		p.bools = findBools(p.body())
	}
	return p.bools[register]
}

func findBools(body []byte) map[string]bool {
	bools, stored := map[string]bool{}, false
	first := bytes.Index(body, []byte("\tselp."))
	if first < 0 {
		return bools
	}
	for line := range strings.Lines(string(body[first:])) {
		line = strings.TrimSpace(line)
		if len(bools) == 0 && !strings.HasPrefix(line, "selp.") || !strings.HasSuffix(line, ";") {
			continue
		}
		words := strings.FieldsFunc(line, func(c rune) bool { return c <= ' ' || c == ',' || c == ';' || c == '{' || c == '}' })
		if len(words) < 3 {
			continue
		}
		opcode, modifiers, _ := strings.Cut(words[0], ".")
		usesBool := slices.ContainsFunc(words[2:], func(word string) bool { return bools[word] })
		// ptxas follows a value through the stack, and through a call that it inlines.
		isOwn := !strings.Contains(modifiers, "global") && !strings.Contains(modifiers, "shared")
		switch {
		case opcode == "st":
			stored = stored || usesBool && isOwn
		case opcode == "ld" && stored && isOwn:
			for _, result := range words[1 : len(words)-1] {
				bools[result] = true
			}
		case opcode == "selp" && len(words) > 3 && isBit(words[2]) && isBit(words[3]),
			usesBool && (opcode == "mov" || opcode == "selp" || opcode != "setp" && !mentionsFloat([]byte(words[0]))):
			bools[words[1]] = true
		}
	}
	return bools
}

// isBit reports whether an operand is 0, 1 or -1, or a float that has the bits of 0 or 1.
func isBit(operand string) bool {
	if len(operand) > 2 && operand[0] == '0' { // 0f, 0d or 0x
		operand = operand[2:]
	}
	operand = strings.TrimLeft(operand, "-0")
	return operand == "" || operand == "1"
}
