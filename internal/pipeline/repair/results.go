package repair

import (
	"bytes"
	"cmp"
	"fmt"
	"iter"
	"strings"
)

// When ptxas sees all of a function's callers, it keeps the result in one register of its
// choice. If that is loaded from where one path has just stored, ptxas comes to believe that
// the register is written only once, and takes two calls' results for the same value.

// floatRegisterBits has the widths of the registers that LLVM had for floats before version 21.
var floatRegisterBits = map[string]int{"%h": 16, "%f": 32, "%fd": 64}

// hideResult gives each register that is returned a second value, which it never takes.
func hideResult(body []byte, _ bool) []byte {
	if !bytes.Contains(body, []byte("[func_retval0")) || !bytes.Contains(body, []byte("\n$L__BB")) || !accesses(body, "st.") || !accesses(body, "ld.") {
		return nil
	}
	out := make([]byte, 0, len(body)+1024)
	for line := range bytes.Lines(body) {
		if bytes.HasPrefix(line, []byte("\tst.param")) {
			_, values, _ := bytes.Cut(line, []byte("[func_retval0"))
			var moves strings.Builder
			for register, bits := range registersIn(values) {
				fmt.Fprintf(&moves, " @%%never mov.b%d %s, 0;", bits, register)
			}
			if moves.Len() > 0 {
				out = fmt.Appendf(out, "\t{ %s%s }\n", Never, &moves)
			}
		}
		out = append(out, line...)
	}
	return out
}

// accesses reports whether a body has a load or a store of something other than a parameter.
func accesses(body []byte, opcode string) bool {
	return bytes.Count(body, []byte("\t"+opcode)) > bytes.Count(body, []byte("\t"+opcode+"param"))
}

// pinResults is for unoptimised code, where most functions return what they have stored, and hideResult is not
// always enough. After each call, a load that never runs sets the results too. No later call can come before it.
func pinResults(body []byte, _ bool) []byte {
	if bytes.Count(body, []byte(endOfCall)) < 2 && !bytes.Contains(body, []byte("bra")) {
		return nil
	}
	out := make([]byte, 0, 2*len(body))
	var loads []byte
	for line := range bytes.Lines(body) {
		out = append(out, line...)
		if bytes.HasPrefix(line, []byte(endOfCall)) && len(loads) > 0 {
			out, loads = fmt.Appendf(out, "\t{ %s%s }\n", Never, loads), loads[:0]
		} else if !bytes.HasPrefix(line, []byte("\tld.param")) {
			continue
		} else if results, _, ok := bytes.Cut(line, []byte("[retval0")); ok {
			for register, bits := range registersIn(results) {
				loads = appendPin(loads, register, bits)
			}
		}
	}
	return out
}

func appendPin(text []byte, register string, bits int) []byte {
	const load = " @%%never ld.volatile.shared.b%[1]d %[2]s, [%%size];"
	if bits == 16 { // ptxas can lose the value of a register that a load of 16 bits only might set
		return fmt.Appendf(text, " { .reg .b32 %%wide; cvt.u32.u16 %%wide, %[3]s;"+load+" cvt.u16.u32 %[3]s, %%wide; }", 32, "%wide", register)
	}
	return fmt.Appendf(text, load, bits, register)
}

const endOfCall = "\t} // callseq"

// registersIn yields each of LLVM's registers in some operands, with its width.
func registersIn(operands []byte) iter.Seq2[string, int] {
	return func(yield func(string, int) bool) {
		for value := range strings.FieldsFuncSeq(string(operands), func(c rune) bool { return strings.ContainsRune("{, \t};", c) }) {
			if bits := cmp.Or(registerBits(value), floatRegisterBits[strings.TrimRight(value, "0123456789")]); bits > 0 && !yield(value, bits) {
				return
			}
		}
	}
}
